// The controls that change a descriptor's settings in the source.

import { element, holding } from "../common/dom.js";
import { meaningOf } from "../common/glossary.js";
import { switcher } from "./parts.js";

const shortSetting = (value) => value.replace(/^\w+_/, "");

/** `costs` has words for each swizzle. Without `onChange` the controls only show. */
export function settingControls({ settings, choices }, costs, onChange) {
  const [first, ...minor] = Object.entries(choices).map(([setting, values]) => {
    const cost = (value) => setting === "swizzle" && element("small", "", costs[value]);
    const words = (value) => [shortSetting(value), cost(value)];
    const options = Object.fromEntries(values.map((value) => [value, words(value)]));
    const buttons = switcher(setting, options, settings[setting], (value) => {
      if (value !== settings[setting]) onChange({ setting, value });
    });
    values.forEach((value, index) => {
      const button = buttons.children[index];
      Object.assign(button, { title: meaningOf(setting, value), disabled: !onChange });
    });
    return holding("div", `pic-setting ${setting}`, element("code", "", setting), buttons);
  });
  return holding("div", "pic-settings", first, holding("div", "pic-minor", ...minor));
}
