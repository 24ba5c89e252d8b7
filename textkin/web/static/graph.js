// Graph drawings, by Cytoscape.
import cytoscape from "./vendor/cytoscape/cytoscape.esm.min.mjs";
import { onThemeChange, themed } from "./colours.js";
import { h } from "./dom.js";
import { view } from "./view.js";

const PADDING = 16;
const LARGEST_FIT = 1.25;

/**
 * An element that calls `draw(graph, element)` once it has a width. If `reflows`, the graph is
 * emptied and drawn again whenever that width changes. `style` is asked anew for each theme.
 */
export function drawing(description, { style, reflows = false, ...options }, draw) {
  const element = h("div.drawing.tall", { role: "img", "aria-label": description });
  const styles = () => [...baseStyle(), ...style()];
  let graph;
  let width = 0;
  const observer = new ResizeObserver(() => {
    if (!element.clientWidth || element.clientWidth === width) return;
    width = element.clientWidth;
    // Drawing may change the element's height, which must not happen inside the observer.
    requestAnimationFrame(() => {
      if (graph && !reflows) return fit(graph);
      graph ??= cytoscape({ container: element, style: styles(), ...options });
      graph.elements().remove();
      draw(graph, element);
    });
  });
  observer.observe(element);
  onThemeChange(() => graph?.style(styles()));
  view.signal.addEventListener("abort", () => {
    observer.disconnect();
    graph?.destroy();
  });
  return element;
}

export function fit(graph) {
  graph.resize().fit(undefined, PADDING);
  if (graph.zoom() > LARGEST_FIT) graph.zoom(LARGEST_FIT).center();
}

function baseStyle() {
  const font = { "font-family": getComputedStyle(document.body).fontFamily, "font-size": 12 };
  const line = themed("soft");
  return [
    { selector: "node", style: { ...font, label: "data(caption)", color: themed("ink") } },
    {
      selector: "edge",
      style: { ...font, "curve-style": "bezier", "line-color": line, "target-arrow-color": line },
    },
  ];
}
