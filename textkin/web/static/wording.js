// Rewords the server's messages, which are written for the command line, for someone on a page.

/** These are the pages' controls, by the flags that they stand for. */
export const CONTROLS = {
  "text-column": "Texts are in",
  "label-column": "Labels are in",
  "also-predict": "Further labels are in",
  "id-column": "Ids are in",
  "label-separator": "Several in a cell",
  "missing-label": "No label is written",
  format: "Format",
  encoding: "Encoding",
  delimiter: "Between cells",
  sheet: "Sheet",
  project: "Project",
};
/** A flag that takes no value stands for one choice of a control. */
const CHOICES = {
  "no-labels": "“No column” under “Labels are in”",
  header: "“Names the columns” under “First row”",
  "no-header": "“Is data” under “First row”",
  quoted: "“Enclose cells” under “Quotes”",
  unquoted: "“Belong to the texts” under “Quotes”",
};
const flags = (table) => `--(${Object.keys(table).join("|")})(?![\\w-])`;
const VERB = "\\b([Pp]ass|[Gg]ive|[Uu]se)";
const like = (verb, word) => (/^[A-Z]/.test(verb) ? word[0].toUpperCase() + word.slice(1) : word);
/** While a message is reworded, each quotation in it is this mark, so no user's words change. */
const QUOTED = "\uE000\\d+\uE001";

const REMEDIES = [
  [/…\//g, ""],
  [/Run `textkin train`/g, "Train"],
  [/run `textkin jobs cancel[^`]*`/g, "cancel it"],
  [/run `textkin jobs retry[^`]*`/g, "try again"],
  [/use `textkin labels merge`/g, "merge them"],
  [/Start one with `textkin worker`/g, "Ask whoever runs this server to start one"],
  [/Use `textkin ingest`, or raise/g, "Split it, or raise"],
  [/`textkin suggest` (picks [^,.]*)[^.]*/g, "The Label page $1"],
  [/, or name it with --label-column/g, ", or label some here"],
  [/Ingesting texts makes one/g, "It may have been deleted"],
  [/Repeat (its|that|the) command|Run the command again/g, "Try again"],
  [/\b([Tt]he|[Tt]his|its) command\b(?! line)/g, "$1 work"],
  [/\bJob j[0-9a-f]{10} \([\w-]+\)/g, "A job"],
  [/ in project \uE000\d+\uE001(?=, so nothing)/g, ""],
  [/End --out in \.csv or \.parquet/g, "Download it as CSV or Parquet"],
  [/name its source with --as-source/g, "it is unclear which is meant"],
  [/--target-precision needs/g, "Keeping a share of the answers right needs"],
  [/train without --no-evaluate/g, "train again"],
  [/--effort high tunes/g, "High effort tunes"],
  [/\bTEXTKIN_\w+/g, "the server’s $&"],
  [/--set (\w+=\w+)/g, "the option $1"],
  [/--(method|encoder|effort) ([\w/.-]*\w)/g, "the $1 $2"],
  [new RegExp(`${VERB} ${flags(CHOICES)}`, "g"), (_, verb, f) => `${like(verb, "choose")} --${f}`],
  [new RegExp(flags(CHOICES), "g"), (_, flag) => CHOICES[flag]],
  [
    new RegExp(`${VERB} ${flags(CONTROLS)} (${QUOTED}|lines|csv)(?: or --format (\\w+))?`, "g"),
    (_, verb, flag, ...values) =>
      `${like(verb, "set")} --${flag} to ${values.slice(0, 2).filter(Boolean).join(" or ")}`,
  ],
  [new RegExp(`\\b([Pp]ass) (?=${flags(CONTROLS)})`, "g"), (_, verb) => `${like(verb, "use")} `],
  [new RegExp(flags(CONTROLS), "g"), (_, flag) => `“${CONTROLS[flag]}”`],
];
const FLAG = /(?<![\w-])--([a-z][\w-]*)/g;
const COMMAND = /`(?:textkin|pip) [^`]*`/g;
/** A sentence's other remedies still help where its last one is for the command line. */
const LAST_REMEDY = /, or [^,]*(?=\.$)/;
const QUOTATION = /(?<!\w)(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|“[^”\n]*”)(?!\w)/g;

/**
 * A remedy that a page offers is given by its name there, and any other is left out. The first
 * sentence has the cause, so it stays whatever it names.
 */
export function forPages(message) {
  const quotations = [];
  let text = message.replace(QUOTATION, (found) => `\uE000${quotations.push(found) - 1}\uE001`);
  for (const [pattern, replacement] of REMEDIES) text = text.replace(pattern, replacement);
  const [cause, ...others] = text.split(/(?<=[.?])(?=\s+[^a-z\s]|\s+the )/);
  const plain = cause.replace(FLAG, "“$1”").replace(COMMAND, "the command line");
  const isPlain = (words) => words.search(FLAG) < 0 && words.search(COMMAND) < 0;
  const kept = others
    .map((one) => one.replace(LAST_REMEDY, (remedy) => (isPlain(remedy) ? remedy : "")))
    .filter(isPlain);
  return [plain, ...kept]
    .join("")
    .replace(/`([^`]*)`/g, "“$1”")
    .replace(/(^|\.\s+)the /g, "$1The ")
    .replace(/\uE000(\d+)\uE001/g, (mark, at) => quotations[at] ?? mark);
}
