// Type a few letters, and pick: any command, sample, lesson, pass or step.

import { element, holding } from "../common/dom.js";
import { openDialog } from "../workbench/dialog.js";
import { ranked } from "./ranking.js";

const MOST_ENTRIES = 200;
const OTHER_KEYS = [
  { keys: "↑ ↓", title: "In the tree, the diff or the graph: move" },
  { keys: "Enter", title: "There: set a pass up, or explain an op" },
  { keys: "Alt+↑ Alt+↓", title: "Move a pass" },
  { keys: "Delete", title: "Remove a pass" },
];

const keyCaps = (keys) =>
  holding("span", "caps", ...keys.split(" ").map((key) => element("kbd", "", key)));

function entryNode({ title, hint, about, keys }) {
  const side = keys ? keyCaps(keys) : hint && element("span", "aside", hint);
  const more = about && element("div", "about aside", about);
  const node = holding(
    "div",
    "choice-row",
    holding("div", "", element("span", "", title), side),
    more,
  );
  return Object.assign(node, { role: "option", ariaSelected: false });
}

export class Palette {
  constructor(bench) {
    this.bench = bench;
  }

  showCommands() {
    const { commands, gallery, passes, stepper, isOffline } = this.bench;
    const later = isOffline
      ? []
      : [gallery.samples(), gallery.lessons(), passes.addable("Add pass: ")];
    const stepNamed = (query) => {
      const number = /^(?:step )?(\d+)$/i.exec(query.trim())?.[1];
      const run = () => stepper.pick(Number(number));
      return number && stepper.history ? [{ title: `Go to step ${number}`, run }] : [];
    };
    const hint = "A command, a sample, a lesson, a pass, or a step's number";
    this.show("Commands", hint, commands.listed(), later, stepNamed);
  }

  /** An entry has a `title` and `run`, and perhaps `keys`, a `hint` and an `about`. `later` has
   * promises of more, and `special` makes some of the query itself. */
  show(label, placeholder, first, later, special = () => []) {
    const dialog = openDialog(this.bench.root, "palette", label);
    const list = Object.assign(element("div", "choices"), {
      role: "listbox",
      ariaLabel: label,
      id: "choices",
    });
    const input = Object.assign(element("input"), {
      placeholder,
      role: "combobox",
      ariaLabel: label,
    });
    const status = Object.assign(element("p", "aside"), { role: "status" });
    Object.assign(input, { ariaExpanded: true, spellcheck: false, autocomplete: "off" });
    input.setAttribute("aria-controls", list.id);
    list.tabIndex = -1;
    let [entries, shown, cursor, isWhole] = [first, [], 0, !later.length];
    const point = (index) => {
      list.children[cursor]?.setAttribute("aria-selected", false);
      cursor = (index + shown.length) % (shown.length || 1);
      const node = list.children[cursor] ?? null;
      input.ariaActiveDescendantElement = node;
      node?.setAttribute("aria-selected", true);
      node?.scrollIntoView({ block: "nearest" });
    };
    const draw = (kept = null) => {
      shown = [...special(input.value), ...ranked(entries, input.value)].slice(0, MOST_ENTRIES);
      list.replaceChildren(...shown.map(entryNode));
      list.hidden = !shown.length;
      status.textContent = shown.length ? "" : isWhole ? "Nothing matches." : "Asking the server…";
      point(Math.max(shown.indexOf(kept), 0));
    };
    const whole = Promise.all(later).then((more) => {
      [entries, isWhole] = [first.concat(...more), true];
      if (dialog.open) draw(cursor ? shown[cursor] : null);
    });
    const take = (entry) => {
      if (!entry || !dialog.open) return;
      dialog.close();
      entry.run();
    };
    input.addEventListener("input", () => draw());
    input.addEventListener("keydown", async (event) => {
      const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (by || event.key === "Enter") event.preventDefault();
      if (by) point(cursor + by);
      if (event.key !== "Enter") return;
      if (!shown.length) await whole; // what was typed may name an entry that is on its way
      take(shown[cursor]);
    });
    list.addEventListener("click", ({ target }) => {
      take(shown[[...list.children].indexOf(target.closest(".choice-row"))]);
    });
    dialog.append(input, list, status);
    draw();
    input.focus();
  }

  showKeys() {
    const { commands, root } = this.bench;
    const keyed = [...commands.listed(), ...OTHER_KEYS].filter(({ keys }) => keys);
    const row = ({ keys, title }) =>
      holding("div", "", element("dt", "", title), holding("dd", "", keyCaps(keys)));
    const body = holding("div", "sheet-body", holding("dl", "", ...keyed.map(row)));
    openDialog(root, "keys", "Keys", Object.assign(body, { tabIndex: 0 }));
  }
}
