// A person's own texts that are not on screen: those of other visits, and those set aside.

import { action, element, holding } from "../common/dom.js";
import { openDialog } from "../workbench/dialog.js";
import { printOf, surplusOf } from "./keeping.js";

const OFFER_MS = 30_000;

const whenWritten = (time) =>
  new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

export class Earlier {
  constructor(bench, record) {
    Object.assign(this, { bench, record, keeping: record.keeping });
  }

  /** Each text once, the newest first. */
  async listed() {
    const heads = await this.keeping.heads();
    const surplus = surplusOf(heads);
    this.keeping.forget(surplus).catch(() => {});
    const others = heads.filter(
      (head) => head.isListed && head.id !== this.record.id && !surplus.includes(head),
    );
    const texts = Map.groupBy(others, ({ print }) => print);
    if (texts.size) texts.delete(printOf(this.bench.editor.text));
    this.bench.part("earlier").hidden = !others.length;
    return [...texts.values()].map(([newest]) => newest);
  }

  async setAside(now) {
    if (!now.isOwn || !now.text.trim()) return;
    const fields = { id: printOf(now.text), version: 0, history: { now } };
    await this.keeping.save(fields, false).catch(() => {});
    this.listed();
  }

  /** At the start. `isBare` says that the address asked for nothing. */
  async offer(isBare) {
    const [latest] = await this.listed();
    if (!latest || !isBare || this.bench.work.past.next(-1)) return;
    const words = `Your earlier work: ${latest.title}, ${whenWritten(latest.time)}`;
    this.bench.notices.set(
      "earlier",
      words,
      "info",
      action("", "Open it", () => this.open(latest)),
    );
    setTimeout(() => this.bench.notices.set("earlier", null), OFFER_MS);
  }

  async open({ id }) {
    const found = await this.keeping.find(id);
    if (!found) return this.bench.notices.say("this browser no longer has that text");
    this.bench.work.open(found.past.now);
    this.bench.showSource();
  }

  async show() {
    const heads = await this.listed();
    const card = (head) => {
      const parts = [
        element("b", "", head.title),
        element("span", "", head.pipeline.replaceAll(",", ", ").slice(0, 90) || "No passes"),
        element(
          "small",
          "",
          `${whenWritten(head.time)} · ${head.characters.toLocaleString("en")} characters`,
        ),
      ];
      return action("card", parts, () => [dialog.close(), this.open(head)]);
    };
    const forget = action("", "Forget all", async () => {
      dialog.close();
      const all = await this.keeping.heads();
      await this.keeping.forget(all.filter(({ id }) => id !== this.record.id));
      this.bench.notices.set("earlier", null);
      this.listed();
    });
    const words = heads.length
      ? "Only this browser has these texts. Opening one can be undone. "
      : "This browser has no other text of yours. ";
    const cards = holding("div", "cards", ...heads.map(card));
    const body = holding("div", "sheet-body", cards, holding("p", "", words, forget));
    const dialog = openDialog(this.bench.root, "earlier-work", "Earlier work", body);
    cards.firstChild?.focus();
  }
}
