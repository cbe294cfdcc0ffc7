// One question of a lesson: its choices, and once one is chosen, what was right and why.

import { action, element, holding } from "../common/dom.js";

/** In place of a choice, where the user asked for the answer. */
export const SHOWN_ANSWER = -1;

function rendered(tag, className, innerHTML) {
  return Object.assign(element(tag, className), { innerHTML });
}

function choiceButton(question, index, chosen, onChoose) {
  const label = [element("kbd", "", index + 1), rendered("span", "", question.choices[index].text)];
  const button = action("answer", label, () => onChoose(index), { disabled: chosen !== undefined });
  if (button.disabled && (index === question.right || index === chosen)) {
    const [className, sign] = index === question.right ? ["right", "✓"] : ["mistaken", "✕"];
    button.classList.add(className);
    button.append(element("b", "", sign));
  }
  return button;
}

function feedbackOn({ choices, right }, chosen) {
  const reason = (label, className, { why }) => {
    const row = rendered("p", className, ` ${why}`);
    row.prepend(element("b", "", label));
    return row;
  };
  if (chosen === right) return [reason("Right.", "right", choices[right])];
  const answer = reason(`It is number ${right + 1}.`, "right", choices[right]);
  return choices[chosen] ? [reason("Not so.", "mistaken", choices[chosen]), answer] : [answer];
}

/** `chosen` is undefined until there is an answer. Then `onward`, a button or null, is shown. */
export function questionCard(question, chosen, onChoose, onward) {
  const prompt = rendered("p", "prompt", question.text);
  const ariaLabel = prompt.textContent;
  prompt.prepend(element("span", "kind", question.predicts ? "predict" : "question"));
  const isOpen = chosen === undefined;
  const hint = `Click an answer, or press 1 to ${question.choices.length}.`;
  const feedback = holding("div", "feedback", ...(isOpen ? [hint] : feedbackOn(question, chosen)));
  feedback.role = "status";
  const show = action("plain", "Show the answer", () => onChoose(SHOWN_ANSWER));
  const foot = holding("div", "question-foot", feedback, isOpen ? show : onward);
  const choices = question.choices.map((_, at) => choiceButton(question, at, chosen, onChoose));
  const card = holding("div", "question", prompt, ...choices, foot);
  return Object.assign(card, { role: "group", ariaLabel });
}
