// The page: puts its parts together, and hands each of the server's answers round.

import { Bar } from "../bar/bar.js";
import { Gallery } from "../bar/gallery.js";
import { LogBar } from "../bar/log-bar.js";
import { Share } from "../bar/share.js";
import { Upload } from "../bar/upload.js";
import { action } from "../common/dom.js";
import { DiffView } from "../diff/diff-view.js";
import { Editor } from "../editor/editor.js";
import { GraphPane } from "../graph/graph-pane.js";
import { Hover } from "../hover/hover.js";
import { Pictures } from "../inspector/pictures.js";
import { Why } from "../inspector/why.js";
import { Lesson } from "../lesson/lesson.js";
import { Palette } from "../palette/palette.js";
import { Stepper } from "../stepper/stepper.js";
import { Passes } from "../tree/passes.js";
import { Tree } from "../tree/tree.js";
import { Address } from "../work/address.js";
import { Work } from "../work/work.js";
import { Commands } from "./commands.js";
import { dropSecondClicks } from "./double-clicks.js";
import { drawIcons } from "./icons.js";
import { Keys } from "./keys.js";
import { moverOf } from "./moving.js";
import { asSentence, Notices } from "./notices.js";
import { Panes } from "./panes.js";
import { Presenter } from "./presenter.js";
import { Selection } from "./selection.js";
import { Server } from "./server.js";
import { View } from "./view.js";

export class Workbench {
  constructor(root) {
    const parts = new Map();
    const part = (name) =>
      parts.get(name) ?? parts.set(name, root.querySelector(`.${name}`)).get(name);
    Object.assign(this, { root, part, status: { name: "parsing" } });
    this.isOffline = root.matches(".offline");
    this.moveTo = moverOf(root);
    drawIcons(root);
    dropSecondClicks();
    this.server = new Server(this);
    this.notices = new Notices(part("notices"));
    this.view = new View(this);
    this.panes = new Panes(this);
    this.selection = new Selection(this);
    this.work = new Work(this);
    this.address = new Address(this);
    this.editor = new Editor(part("source-pane").firstElementChild, this.work.editorHooks);
    this.diff = new DiffView(part("lines"), (chosen, isAsked) => {
      this.selection.choose(chosen, "diff");
      if (isAsked) this.selection.explain();
    });
    this.graph = new GraphPane(part("graph"), {
      onSelect: (chosen) => this.selection.choose(chosen, "graph"),
      onChange: () => {
        this.view.tell();
        this.server.askSoon(0);
      },
    });
    this.stepper = new Stepper(this);
    this.passes = new Passes(this);
    this.tree = new Tree(this);
    this.why = new Why(this);
    this.pictures = new Pictures(this);
    this.hover = new Hover(this);
    this.lesson = new Lesson(part("lesson"), this);
    this.bar = new Bar(this);
    this.gallery = new Gallery(this);
    this.log = new LogBar(this);
    this.share = new Share(this);
    this.upload = new Upload(this);
    this.palette = new Palette(this);
    this.presenter = new Presenter(root, (scale) => {
      for (const scaled of [this.diff, this.graph, this.editor]) scaled.setScale(scale);
      this.panes.layOver();
    });
    this.commands = new Commands(this);
    this.keys = new Keys(this);
    for (const tab of this.panes.tabs) {
      tab.addEventListener("click", () => this.panes.bring("right", { tab: tab.value }));
    }
    this.view.set({});
  }

  update(answer, send) {
    const { server, work, view, stepper } = this;
    if (work.resuming) return work.resuming.then(() => this.update(answer, send));
    server.send = send;
    const { isAhead } = work;
    if (server.meet(answer.visit)) work.restore(isAhead);
    server.settle(answer);
    if (!work.update(answer)) {
      server.heard({ answers: answer.answers });
      return;
    }
    if (answer.opening) view.open(answer.opening);
    stepper.update(answer.trace);
    this.showStatus(answer.status);
    view.tell();
    server.heard(answer);
  }

  /** What the server says of the work, whenever that has changed. */
  showWork(fields) {
    for (const part of [this.upload, this.bar, this.passes, this.log]) part.show(fields);
    this.notices.set("problem", fields.problem && asSentence(fields.problem));
    this.tree.fill();
  }

  showStatus(status) {
    const isNew = status.name !== this.status.name;
    this.status = status;
    this.root.dataset.status = status.name;
    const hasNoSteps = !this.stepper.history && status.name !== "parsing";
    if (isNew && hasNoSteps) this.view.set({ code: "source", present: "" });
    if (isNew && status.name === "ptx") this.view.set({ tab: "Run" });
    const again = action("", "Try again", () => this.server.ask());
    this.notices.set("busy", status.name === "busy" ? status.why : null, "error", again);
    this.notices.set("notes", status.notes.join(" "), "info");
    const place = status.line ? `Line ${status.line}: ` : "";
    const why = status.why ? `${place}${status.why}` : "Parsing the new text…";
    this.part("stale-words").textContent = `These steps are of the last text that parsed. ${why}`;
  }

  /** Only the view in sight does any work. */
  showViews() {
    this.graph.setShown(this.panes.shows("Graph"));
    this.pictures.show();
    this.why.show();
  }

  /** Playing stops, or the next step would take the editor away. */
  showSource() {
    this.stepper.player.stop();
    this.panes.bring("middle", { code: "source" });
    this.editor.focus();
  }

  /** An order that follows all that was typed, and whose error is put on screen. */
  async order(name, fields) {
    this.work.send();
    const outcome = await this.server.order(name, fields);
    if (outcome.error) this.notices.say(outcome.error);
    return outcome;
  }

  /** Opens one of the server's views, and has it do something. */
  wish(tab, what, changes = {}) {
    this.panes.bring("right", { tab, ...changes });
    this.order("wish", { what });
  }
}
