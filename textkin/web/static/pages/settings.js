// The settings of a training, folded away since few need them.
import { h } from "../dom.js";
import { view } from "../view.js";
import { field, select } from "../widgets.js";

const ENCODER_NAMES = { auto: "The best on your labels", none: "None" };

export function trainingSettings() {
  const { methods, encoders } = view.choices;
  const method = select([["", "Automatic"], ...methods]);
  const named = encoders.map((name) => [name, ENCODER_NAMES[name] ?? name.split("/").at(-1)]);
  const encoder = select([["", "As before"], ...named]);
  const effort = select([
    ["", "Automatic"],
    ["normal", "Normal"],
    ["high", "High, which takes minutes"],
  ]);
  const options = h("input", { placeholder: "topics=30 steps=100", spellcheck: false });
  const element = h(
    "details",
    h("summary", "Settings"),
    h(
      "div.stack.tight",
      h(
        "div.fields",
        field("Method", method),
        field("Encoder", encoder),
        field("Effort", effort),
        field("Options", options),
      ),
      h(
        "p.soft",
        "Whatever you leave is as in the last model. Choosing a method starts from its defaults, " +
          "but keeps the linked columns, the entities and the encoder.",
      ),
    ),
  );

  function request() {
    const pairs = options.value
      .split(/\s+/)
      .filter(Boolean)
      .map((pair) => pair.split(/=(.*)/, 2));
    const lone = pairs.find((pair) => pair.length < 2);
    if (lone) throw new Error(`Write each option as NAME=VALUE, and not as “${lone[0]}”.`);
    return {
      classify: true,
      method: method.value || undefined,
      encoder: encoder.value || undefined,
      effort: effort.value || undefined,
      options: pairs.length ? Object.fromEntries(pairs) : undefined,
    };
  }

  return { element, request };
}
