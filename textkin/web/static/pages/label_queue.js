// The texts that wait for a label, and what has been done with the earlier ones.
import { get, here, post, relabel } from "../api.js";
import { h } from "../dom.js";
import { follow, isOpen, newestJob } from "../jobs.js";
import { view } from "../view.js";

const ROUND = 30;
/** In a large project suggesting takes long, so it begins while this many texts are left. */
const LOW = 15;
const MOST_ASKED = 5000;
const MOST_CHECKED = 60;
// By project, so that a skipped text does not come back with the next visit to the page.
const skippedIn = new Map();

export class LabelQueue {
  waiting = [];
  /** Each has its `text`, and `labels` that are empty if it was skipped. */
  done = [];
  /** Texts by label. */
  counts = new Map();
  /** Each label's place, which gives its key. */
  places = new Map();
  /** Settles when all that has been labelled so far is stored. */
  stored = Promise.resolve();
  unsaved = 0;
  #path = here();
  #filling = null;

  constructor(onFault) {
    this.onFault = onFault;
    if (!skippedIn.has(this.#path)) skippedIn.set(this.#path, new Set());
    this.skipped = skippedIn.get(this.#path);
    this.adopt(view.project);
  }

  /** Takes the labels as the server has them, unless it is behind. Says whether they differ. */
  adopt({ labels, places }, anyway = false) {
    if (this.unsaved && !anyway) return false;
    const before = JSON.stringify([...this.places].sort());
    this.counts = new Map(Object.entries(labels));
    this.places.clear();
    for (const [name, place] of Object.entries(places)) this.places.set(name, place);
    this.#dropLostGuesses();
    return before !== JSON.stringify([...this.places].sort());
  }

  /** The next text shows at once. If the store refuses the labels, this one comes back. */
  give(labels) {
    // Only a typed name may become a label, so that a renamed or deleted one does not come back.
    const typed = labels.filter((name) => !this.places.has(name)).sort();
    const step = { text: this.waiting.shift(), labels, typed };
    this.done.push(step);
    if (!labels.length) return void this.skipped.add(step.text.id);
    this.#write(step, +1, () => {
      if (!this.done.includes(step)) return;
      this.done.splice(this.done.indexOf(step), 1);
      this.waiting.unshift(step.text);
    });
  }

  undo() {
    const step = this.done.pop();
    this.waiting.unshift(step.text);
    this.skipped.delete(step.text.id);
    if (!step.labels.length) return;
    this.#write(step, -1, (isStale) => {
      this.waiting = this.waiting.filter((text) => text !== step.text);
      if (!isStale) this.done.push(step);
    });
  }

  /** Gets more texts. A call that comes while that is under way shares its end. */
  refill(progress, resume = false) {
    const work = async () => {
      if (resume) await this.#resume(progress);
      if (!resume || !this.waiting.length) await this.#suggest(progress);
    };
    return this.#fill(work);
  }

  /** Adds to the texts that wait before they run out. If it fails, `refill` is left to say so. */
  topUp() {
    if (this.waiting.length === LOW) this.#fill(() => this.#suggest(h("div"), LOW)).catch(() => {});
  }

  #fill(work) {
    return (this.#filling ??= work().finally(() => (this.#filling = null)));
  }

  /** Takes up the last suggestions if they still hold. */
  async #resume(progress) {
    const job = await newestJob("suggest");
    const result = isOpen(job) ? await follow(job, progress, "Choosing texts") : job?.result;
    const found = result?.suggestions;
    if (!found || found.model !== view.project.serving.newest) return;
    const texts = this.#unseen(found.texts).slice(0, MOST_CHECKED);
    this.waiting = await this.#open(texts);
    this.#dropLostGuesses();
  }

  /** New suggestions replace those that wait, but for the first `kept`. */
  async #suggest(progress, kept = 1) {
    await this.stored;
    const count = Math.min(ROUND + kept + this.skipped.size, MOST_ASKED);
    const job = post(`${this.#path}/suggest`, { count });
    const { suggestions } = await follow(job, progress, "Choosing the texts that teach most");
    this.waiting = this.waiting.slice(0, kept);
    this.waiting.push(...this.#unseen(suggestions.texts));
    this.#dropLostGuesses();
  }

  #unseen(texts) {
    const seen = new Set(
      [...this.waiting, ...this.done.map(({ text }) => text)].map(({ id }) => id),
    );
    return texts.filter(({ id }) => !seen.has(id) && !this.skipped.has(id));
  }

  #write(step, change, revert) {
    this.#count(step, change);
    this.unsaved++;
    this.stored = this.stored
      .then(() => (change > 0 ? this.#store(step) : this.#takeBack(step)))
      .catch(async (error) => {
        const isStale = error.status === 409;
        this.#count(step, -change);
        revert(isStale);
        // If this fails too, the next write is refused in the same way.
        if (isStale) await this.#catchUp().catch(() => {});
        this.onFault(error);
      })
      .finally(() => this.unsaved--);
  }

  /** Does here what the server will do: a typed label takes a free place, and goes with its use. */
  #count({ labels, typed }, change) {
    for (const name of labels) this.counts.set(name, (this.counts.get(name) ?? 0) + change);
    for (const name of typed) {
      const taken = new Set(this.places.values());
      let free = 0;
      while (taken.has(free)) free++;
      if (!this.counts.get(name)) this.places.delete(name);
      else if (!this.places.has(name)) this.places.set(name, free);
    }
  }

  /** A model answers with the names that it learnt, and a guess would bring an old one back. */
  #dropLostGuesses() {
    for (const text of this.waiting) {
      if (text.prediction?.labels.some((name) => !this.places.has(name))) text.prediction = null;
    }
  }

  /** Only unlabelled texts are offered, so that is what a write expects, and an undo restores. */
  async #store(step) {
    const { text, labels, typed } = step;
    const expected = { labels: [], text: text.text, new: typed };
    await relabel(text.id, labels, expected, `${this.#path}/texts`);
    step.isStored = true;
  }

  async #takeBack({ text, labels, isStored }) {
    // After a refusal, the same labels on that text are somebody else's.
    if (isStored) await relabel(text.id, [], { labels, text: text.text }, `${this.#path}/texts`);
  }

  /** Takes in what was done elsewhere: the labels as they are, and texts that need none now. */
  async #catchUp() {
    const checked = this.waiting.slice(0, MOST_CHECKED);
    const [project, open] = await Promise.all([get(this.#path), this.#open(checked)]);
    this.waiting = this.waiting.filter((text) => !checked.includes(text) || open.includes(text));
    this.adopt(project, true);
  }

  /** Those of the texts that are still unlabelled, and worded as they were. */
  async #open(texts) {
    if (!texts.length) return [];
    const asked = { id: texts.map(({ id }) => id), labelled: false, limit: MOST_CHECKED };
    const found = (await get(`${this.#path}/texts`, asked)).texts;
    return texts.filter(({ id, text }) => found.some((one) => one.id === id && one.text === text));
  }
}
