// Calls the server. Reads end with their page, and writes always run to their end.
import { h } from "./dom.js";
import { query, view } from "./view.js";

const SAVING_MS = 60_000;

export function pathOf(project) {
  // A browser reads these as steps in the address, however they are encoded.
  if (/^\.\.?$/.test(project)) throw new Error(`“${project}” cannot be a project's name here.`);
  return `/api/projects/${encodeURIComponent(project)}`;
}
export const here = (route = "") => pathOf(view.project.name) + route;

export const get = (path, params = {}, signal = view.signal) =>
  call(`${path}?${query(params)}`, { signal });

export const send = (method, path, body = {}) =>
  call(path, {
    method,
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

export const post = (path, body) => send("POST", path, body);
/** `expected` has the `labels` and `text` that were seen, and any names that are `new`. */
export const relabel = (id, labels, expected, path = here("/texts")) =>
  send("PATCH", path, { ids: [id], labels, expected });

/** Each of `fields` goes with the file, as JSON. */
export function upload(path, file, params = {}, fields = {}) {
  const body = new FormData();
  body.append("file", file);
  for (const [name, value] of Object.entries(fields)) body.append(name, JSON.stringify(value));
  return call(`${path}?${query(params)}`, { method: "POST", body });
}

/** Saves what a route answers as a file. A link would show a refusal as raw JSON. */
export async function download(path, params = {}) {
  const response = await request(`${path}?${query(params)}`);
  const told = response.headers.get("Content-Disposition");
  const [, encoded, plain] = told.match(/filename\*=utf-8''([^;]+)|filename="(.*)"/);
  const href = URL.createObjectURL(await response.blob().catch(unreachable));
  h("a", { href, download: plain ?? decodeURIComponent(encoded) }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}

async function call(path, options) {
  const response = await request(path, options);
  // These two answers mean that a job has begun, or that something was changed.
  if (response.status === 202 || response.status === 204) dispatchEvent(new Event("written"));
  return parsed(response);
}

async function request(path, options) {
  // The page's own address may hold the token, and fetch refuses one that does.
  const response = await fetch(location.origin + path, options).catch(unreachable);
  if (response.ok) return response;
  const detail = (await parsed(response))?.detail ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(detail), { status: response.status });
}

async function parsed(response) {
  const text = await response.text().catch(unreachable);
  const isJson = text && response.headers.get("Content-Type")?.includes("json");
  return isJson ? JSON.parse(text, exactly) : null;
}

function unreachable(error) {
  if (error.name === "AbortError") throw error;
  const message = "The server does not answer. Check that it is running, and your connection.";
  throw Object.assign(new Error(message), { status: 503 });
}

/** The graph's keys have 64 bits, which a number would round. */
function exactly(key, value, context) {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded && context?.source ? context.source : value;
}
