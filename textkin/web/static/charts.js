// Charts, by Chart.js.
import "./vendor/chart.js/chart.umd.min.js";
import { onThemeChange, themed } from "./colours.js";
import { h, percent } from "./dom.js";
import { view } from "./view.js";

const { Chart } = globalThis;
export const PERCENT_TICKS = { maxTicksLimit: 6, callback: (share) => percent(share) };

/** `configure` gives Chart.js its configuration, and does so again when the theme changes. */
export function chart(description, configure) {
  const canvas = h("canvas", { role: "img", "aria-label": description });
  const element = h("div.drawing", canvas);
  let drawn;

  function draw() {
    Object.assign(Chart.defaults, {
      animation: false,
      maintainAspectRatio: false,
      color: themed("soft"),
      borderColor: themed("line"),
    });
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    Chart.defaults.plugins.legend.display = false;
    drawn?.destroy();
    drawn = new Chart(canvas, configure());
  }

  draw();
  onThemeChange(draw);
  view.signal.addEventListener("abort", () => drawn.destroy());
  return element;
}

/** Each point has an `x`, an `accuracy` with its interval, and a `note`. */
export function accuracyChart(points, title, axis) {
  const line = (part) => points.map(({ x, accuracy }) => ({ x, y: accuracy[part] }));
  const accent = (opacity = "") => themed("accent") + opacity;
  const band = { borderWidth: 0, pointRadius: 0, pointHitRadius: 0, pointHoverRadius: 0 };
  const told = points.map(({ note, accuracy }) => `${percent(accuracy.value)} ${note}`).join("; ");
  return chart(`Accuracy: ${told}`, () => ({
    type: "line",
    data: {
      datasets: [
        { data: line("value"), borderColor: accent(), backgroundColor: accent(), borderWidth: 2 },
        { data: line("low"), ...band },
        { data: line("high"), ...band, fill: "-1", backgroundColor: accent("22") },
      ],
    },
    options: {
      clip: false,
      layout: { padding: { top: 6, right: 6 } },
      interaction: { mode: "index", intersect: false },
      scales: {
        x: { type: "linear", title: { display: true, text: title }, ...axis },
        y: { max: 1, suggestedMin: 0.5, ticks: PERCENT_TICKS },
      },
      plugins: {
        tooltip: {
          displayColors: false,
          filter: (item) => item.datasetIndex === 0,
          callbacks: {
            title: ([item]) => item && `${percent(item.parsed.y, 1)} right`,
            label: (item) => points[item.dataIndex].note,
          },
        },
      },
    },
  }));
}

/** Of trainings with the same number of labels, the last counts. */
export function learningCurve(trainings) {
  const latest = new Map(trainings.filter((one) => one.accuracy).map((one) => [one.labelled, one]));
  if (!latest.size) return h("p.soft", "Each training adds a point here.");
  const points = [...latest.values()]
    .sort((a, b) => a.labelled - b.labelled)
    .map(({ labelled, accuracy, model }) => ({
      x: labelled,
      accuracy,
      note: `with ${labelled} labelled texts (model ${model})`,
    }));
  const axis = { min: 0, grace: "8%", ticks: { precision: 0, maxTicksLimit: 6 } };
  const caveat =
    "It is measured on the labelled texts. Suggested ones are hard, so it can dip while the " +
    "model gets better.";
  return h("div.stack.tight", accuracyChart(points, "Labelled texts", axis), h("p.soft", caveat));
}
