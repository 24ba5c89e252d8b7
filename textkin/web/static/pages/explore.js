// Explore: a read-only Cypher console.
import { here, post } from "../api.js";
import { counted, fill, h } from "../dom.js";
import { follow, isOpen, newestJob } from "../jobs.js";
import { redraw, remember, view } from "../view.js";
import { action, card, empty, heading, load, table, warning } from "../widgets.js";
import { graphIn, resultGraph } from "./explore_graph.js";
import { shownValue } from "./explore_values.js";

export default function explore() {
  const { graph } = view.project;
  const examples = view.choices.examples[graph?.family ?? "none"];
  // A job that ends must not wipe a query that is being written.
  view.onJobEnd = () => {};
  const result = h("div.stack");
  const editor = h("textarea.code", { rows: 7, spellcheck: false, "aria-label": "Cypher query" });

  /** "Try again" calls this too, and so runs what is in the editor by then. */
  async function ask() {
    const query = editor.value;
    remember({ query });
    return answer(await post(here("/cypher"), { query }));
  }

  function run(query = editor.value) {
    editor.value = query;
    load(result, ask, "Running");
  }

  editor.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
  };
  // A link from anywhere can bring a query, so that one waits for a person to run it.
  const brought = view.params.get("query");
  if (brought === null) run(examples[0].query);
  else {
    editor.value = brought;
    fill(result, empty("Ready to run", "Press Run to see what this query returns."));
  }
  const picks = examples.map(({ title, query }) =>
    h("button.pick", { onclick: () => run(query) }, title),
  );
  const controls = h(
    "div.row.apart",
    h("p.soft", "$project, $model and $graph are bound. Queries can only read."),
    h("button.primary", { onclick: () => run() }, "Run", h("kbd", "Ctrl+Enter")),
  );
  return h(
    "div.stack",
    heading("Explore", "Ask the graph of texts, labels, words and topics in Cypher."),
    !graph && graphBuilder(),
    h(
      "div.split.console",
      card("Examples", h("div.stack.tight", picks)),
      h("div.stack", card(null, editor, controls), card(null, result)),
    ),
  );
}

function graphBuilder() {
  const [progress, faults] = [h("div"), h("div")];
  const build = action("button", "Build the graph", faults, async () => {
    const last = await newestJob("graph");
    await follow(isOpen(last) ? last : post(here("/graph")), progress, "Building the graph");
    redraw();
  });
  const offer =
    "The texts are not yet linked to words, topics and one another. That needs no labels.";
  return card(null, h("div.offer", h("p", offer), build), progress, faults);
}

function answer({ columns, rows, truncated }) {
  if (!rows.length) return empty("No rows", "The query matched nothing.");
  const found = graphIn(rows);
  const panes = {
    ...(found.nodes.size > 0 && { Graph: resultGraph(found) }),
    Table: table(
      columns.map((name) => [name]),
      rows.map((row) => row.map(shownValue)),
    ),
  };
  const tabs = Object.keys(panes).map((name) => h("button", { onclick: () => open(name) }, name));

  function open(wanted) {
    Object.entries(panes).forEach(([name, pane], at) => {
      pane.hidden = name !== wanted;
      tabs[at].ariaCurrent = name === wanted ? "true" : null;
    });
  }

  open(Object.keys(panes)[0]);
  return [
    h("div.row.apart", h("div.tabs", tabs), h("span.soft", counted(rows.length, "row"))),
    truncated && warning(`Only the first ${counted(rows.length, "row")} are shown.`),
    Object.values(panes),
  ];
}
