// Points in the unit square, on a canvas that pans and zooms.
import { onThemeChange, themed } from "../colours.js";
import { h } from "../dom.js";
import { view } from "../view.js";

const PADDING = 16;
const MOST_ZOOM = 32;
/** One match, or a tight few, is shown with what lies around it. */
const MOST_ZOOM_TO_FIT = 6;
const REACH = 14;
const SHORTEST_DRAG = 4;
const WHEEL_REST_MS = 150;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * `place` has the `x` and `y` of the middle and the `zoom`, and is changed in place.
 * A dot has a `point`, a `colour`, a `radius`, and may be `ringed` or `faded`.
 */
export function plane(place, { onPick, onHover, onMoved }) {
  const canvas = h("canvas");
  const element = h("div.drawing.tall.plane", canvas);
  let [dots, drag, resting] = [[], null, null];

  const scale = () =>
    place.zoom * (Math.min(element.clientWidth, element.clientHeight) - 2 * PADDING);

  function projection() {
    const [left, top, size] = [element.clientWidth / 2, element.clientHeight / 2, scale()];
    return ({ x, y }) => [left + (x - place.x) * size, top - (y - place.y) * size];
  }

  function paint() {
    const [pen, pixelsOf] = [canvas.getContext("2d"), projection()];
    const [ink, paper] = [themed("ink"), themed("card")];
    canvas.width = element.clientWidth * devicePixelRatio;
    canvas.height = element.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    for (const { point, colour, radius, ringed, faded } of dots) {
      pen.globalAlpha = faded ? 0.12 : 1;
      pen.fillStyle = colour;
      pen.strokeStyle = ringed ? ink : paper;
      pen.lineWidth = ringed ? 1.5 : 0.5;
      pen.beginPath();
      pen.arc(...pixelsOf(point), radius, 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    }
  }

  function moveTo({ x = place.x, y = place.y, zoom = place.zoom }) {
    place.zoom = clamp(zoom, 1, MOST_ZOOM);
    const edge = place.zoom === 1 ? 0.5 : 0;
    [place.x, place.y] = [clamp(x, edge, 1 - edge), clamp(y, edge, 1 - edge)];
    // While the whole map is in view, a finger scrolls the page.
    element.classList.toggle("zoomed", place.zoom > 1);
    paint();
  }

  /** The point `about` stays where it is on the screen. */
  function zoomBy(factor, about = place) {
    const zoom = clamp(place.zoom * factor, 1, MOST_ZOOM);
    const nearer = (axis) => about[axis] + ((place[axis] - about[axis]) * place.zoom) / zoom;
    moveTo({ x: nearer("x"), y: nearer("y"), zoom });
  }

  function fit(points) {
    const [[x, width], [y, height]] = ["x", "y"].map((axis) => {
      const values = points.map((point) => point[axis]);
      const [low, high] = [Math.min(...values), Math.max(...values)];
      return [(low + high) / 2, high - low];
    });
    moveTo({ x, y, zoom: Math.min(0.9 / Math.max(width, height), MOST_ZOOM_TO_FIT) });
  }

  function isInView(point) {
    const [x, y] = projection()(point);
    return x > 0 && y > 0 && x < element.clientWidth && y < element.clientHeight;
  }

  const under = ({ offsetX, offsetY }) => ({
    x: place.x + (offsetX - element.clientWidth / 2) / scale(),
    y: place.y - (offsetY - element.clientHeight / 2) / scale(),
  });

  function pointAt(event) {
    const { x, y } = under(event);
    let [nearest, reach] = [null, REACH / scale()];
    for (const { point, faded } of dots) {
      const distance = Math.hypot(point.x - x, point.y - y);
      if (!faded && distance <= reach) [nearest, reach] = [point, distance];
    }
    return nearest;
  }

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    drag = { from: event, ...place };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!drag) return onHover(pointAt(event));
    const [right, down] = [event.clientX - drag.from.clientX, event.clientY - drag.from.clientY];
    drag.moved ||= Math.hypot(right, down) > SHORTEST_DRAG;
    if (drag.moved) moveTo({ x: drag.x - right / scale(), y: drag.y + down / scale() });
  };
  canvas.onpointerup = (event) => {
    if (drag?.moved) onMoved();
    else if (drag) onPick(pointAt(event));
  };
  canvas.onlostpointercapture = () => (drag = null);
  canvas.onpointerleave = () => onHover(null);
  // A pinch on a touchpad comes as a wheel with Ctrl, and a plain wheel scrolls the page.
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomBy(2 ** clamp(-event.deltaY / 50, -0.5, 0.5), under(event));
    clearTimeout(resting);
    resting = setTimeout(() => element.isConnected && onMoved(), WHEEL_REST_MS);
  };
  const observer = new ResizeObserver(() => moveTo(place));
  observer.observe(element);
  view.signal.addEventListener("abort", () => observer.disconnect());
  onThemeChange(paint);

  function show(wanted) {
    dots = wanted;
    paint();
  }

  return { element, show, moveTo, zoomBy, fit, isInView };
}
