// Volumes: how many texts each label has, how many the model routes, and their course over time.
import { here, post } from "../api.js";
import { chart, PERCENT_TICKS } from "../charts.js";
import { colourOf, GREY, themed } from "../colours.js";
import { counted, fill, h, number, percent, sum } from "../dom.js";
import { isOpen, newestJob } from "../jobs.js";
import { remember, view } from "../view.js";
import * as ui from "../widgets.js";
import { inquiry, moment, precisionField } from "./inquiry.js";

/** A chart with more colours than this cannot be read, so the smaller labels share one. */
const MOST_STACKED = 9;
const PERIODS = {
  day: { dateStyle: "medium" },
  week: { dateStyle: "medium" },
  month: { month: "short", year: "numeric" },
  year: { year: "numeric" },
};

export default async function volumes() {
  const top = ui.heading(
    "Volumes",
    "How many texts each label has, and how many the model routes.",
  );
  const { model } = view.project;
  if (!model) return h("div.stack", top, ui.noModel("to count the texts of each label"));
  const [precision, answering] = precisionField({ onchange: count });
  precision.value = view.params.get("precision") ?? "";
  const dates = ui.select([], { onchange: count });
  const dating = Object.assign(ui.field("Dates are in", dates), { hidden: true });

  function count() {
    remember({ precision: precision.value });
    const asked = { target_precision: +precision.value || null, date_column: dates.value || null };
    run(post(here("/volumes"), asked));
  }

  function show({ volumes: found }, date) {
    fill(
      dates,
      found.date_columns.map((name) => new Option(name, name, false, name === found.date_column)),
    );
    dating.hidden = found.date_columns.length < 2;
    return findings(found, date);
  }

  const last = await newestJob("volumes");
  const { run, element } = inquiry({
    title: "Counting",
    controls: h(
      "div.row.controls",
      answering,
      dating,
      h("button", { onclick: count }, "Count again"),
    ),
    last,
    show,
  });
  // The last count stands if it is this model's, and has a threshold only if one is asked for.
  const found = last?.result?.volumes;
  const stands = found?.model === model.number && (found.min_score === null) === !precision.value;
  if (!stands && !isOpen(last)) count();
  return h("div.stack", top, element);
}

function findings(found, date) {
  const { texts, labelled, routed, share_routed: share, min_score, course } = found;
  const line =
    min_score === null ? "" : ` It routes those that score ${percent(min_score)} or more.`;
  return [
    h(
      "div.tiles",
      ui.tile("Texts", number(texts)),
      ui.tile("Labelled by a person", number(labelled)),
      ui.tile(
        "Routed by the model",
        number(routed),
        share !== null && `${percent(share)} of the rest`,
      ),
      ui.tile("Left for a person", number(texts - labelled - routed)),
    ),
    h("p.soft", `Counted with model ${found.model} on ${moment(date)}.${line}`),
    found.notes.map(ui.note),
    course.length > 0 && overTime(found),
    ui.card("Each label", byLabel(found)),
    !course.length && h("p.soft", "With a column of dates in the file, their course is shown too."),
  ];
}

function byLabel({ labels, routed_labels, texts }) {
  const routed = new Map(Object.entries(routed_labels));
  const rows = largestFirst(labels).map(([label, count]) => [
    ui.chip(label),
    number(count),
    ui.gauge(count / texts, colourOf(label)),
    number(routed.get(label) ?? 0),
  ]);
  const figures = ["Texts", "Share", "Routed"].map((title) => [title, "number"]);
  return [
    ui.table([["Label"], ...figures], rows),
    h("p.soft", "A text counts under its own label, or else under the model's."),
  ];
}

const largestFirst = (counts) => Object.entries(counts).sort((a, b) => b[1] - a[1]);

function overTime({ course, period, labels, date_column, undated }) {
  const format = new Intl.DateTimeFormat("en", { ...PERIODS[period], timeZone: "UTC" });
  const starts = course.map(({ start }) => format.format(new Date(start)));
  const names = largestFirst(labels).map(([name]) => name);
  const rest = names.length > MOST_STACKED + 1 ? names.splice(MOST_STACKED) : [];
  const counts = course.map((one) => new Map(Object.entries(one.labels)));
  const series = (label, members, colour) => ({
    label,
    data: counts.map((of) => sum(members.map((name) => of.get(name) ?? 0))),
    backgroundColor: colour,
  });
  const stacks = names.map((name) => series(name, [name], colourOf(name)));
  if (rest.length) stacks.push(series(`${rest.length} other labels`, rest, GREY));
  const x = {
    stacked: true,
    grid: { display: false },
    ticks: { maxRotation: 0, autoSkipPadding: 16 },
  };
  const interaction = { mode: "index", intersect: false };
  const bars = chart(`Texts of each label by ${period}. A table below has the figures.`, () => ({
    type: "bar",
    data: { labels: starts, datasets: stacks.map((one) => ({ ...one, data: [...one.data] })) },
    options: { interaction, scales: { x, y: { stacked: true, ticks: { precision: 0 } } } },
  }));
  const shares = course.map((one) => one.share_routed);
  const line = () =>
    chart(`Share routed by ${period}. A table below has the figures.`, () => ({
      type: "line",
      data: {
        labels: starts,
        datasets: [
          { data: [...shares], borderColor: themed("accent"), borderWidth: 2, clip: false },
        ],
      },
      options: {
        interaction,
        scales: { x, y: { min: 0, max: 1, ticks: PERCENT_TICKS } },
        plugins: { tooltip: { callbacks: { label: ({ raw }) => `${percent(raw)} routed` } } },
      },
    }));
  const figures = ui.table(
    [["From"], ...["Texts", "Routed", ...stacks.map((one) => one.label)].map((t) => [t, "number"])],
    course.map(({ texts }, at) => [
      starts[at],
      number(texts),
      shares[at] !== null && percent(shares[at]),
      ...stacks.map(({ data }) => number(data[at])),
    ]),
  );
  const legend = stacks.map((one) => ui.chip(one.label, one.backgroundColor));
  return ui.card(
    `Texts by ${period}`,
    h("div.chips", legend),
    bars,
    shares.some((share) => share !== null && share < 1) && [h("h3", "Share routed"), line()],
    h(
      "p.soft",
      `By the column “${date_column}”.`,
      undated > 0 && ` Without a date: ${number(undated)}.`,
    ),
    h("details", h("summary", "The figures"), figures),
  );
}
