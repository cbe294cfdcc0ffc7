// Every action of the workbench. A button names one in `data-command`, and the keys, the palette
// and the list of keys all read this table.

const NEXT_PANE = { "": "diff", diff: "graph", graph: "" };

function back({ hover, selection, view }) {
  hover.close();
  if (selection.line) selection.clear();
  else view.set({ present: "" });
}

/** A row is a title, keys, and what it does. `needs` may be `steps`, `server` or `presenter`. */
function commandTable(bench) {
  const { stepper, panes, view, presenter, bar, passes } = bench;
  const group = (needs, rows) =>
    Object.entries(rows).map(([id, [title, keys, run, more]]) => ({
      id,
      title,
      keys,
      run,
      needs,
      ...more,
    }));
  const moves = (name) => () => stepper.move(name);
  const wishes = (tab, what, changes) => () => bench.wish(tab, what, changes);
  const everywhere = { isEverywhere: true };
  const unlisted = { isListed: false };
  return [
    ...group("server", {
      run: ["Run", "R", wishes("Run", "run"), { also: "Ctrl+Shift+Enter", ...everywhere }],
      samples: ["Open a sample", "S", () => bench.gallery.showSamples()],
      lessons: ["Open a lesson", "L", () => bench.gallery.showLessons()],
      upload: ["Open a file", "O", () => bench.upload.choose()],
      addPass: ["Add a pass", "A", () => passes.chooseOne()],
      typePipeline: ["Type the pipeline", "", () => passes.focusText()],
      share: ["Share", "", () => bench.share.show()],
      copyLink: ["Copy the link", "", () => bench.share.copyLink()],
      saveState: ["Download the state", "", () => bench.share.saveState()],
      undo: ["Undo", "Ctrl+Z", () => bench.work.undo(-1)],
      redo: ["Redo", "Ctrl+Shift+Z", () => bench.work.undo(1), { also: "Ctrl+Y" }],
      earlier: ["Open earlier work", "", () => bench.work.earlier.show()],
      launch: ["Set up the launch", "", wishes("Run", "launch")],
      sweep: ["Sweep a size", "", wishes("Run", "sweep")],
    }),
    ...group("server steps", {
      runResult: ["Run the result", "", wishes("Run", "run", { target: "" })],
      runStep: ["Run the step on screen", "Shift+R", wishes("Run", "run", { target: "step" })],
      beforeAfter: ["Run before against after", "", wishes("Run", "before-after")],
      exportStep: ["Export this step as a test", "", wishes("Export a test", "export")],
      exportFault: ["Export the fault as a test", "", wishes("Export a test", "export-fault")],
      exportPage: ["Export as HTML", "", () => bench.share.exportPage()],
      switchOff: ["Switch this step's rewrite off", "", () => stepper.switchOff(stepper.number)],
    }),
    ...group("steps", {
      next: ["Next step", "→", moves("next")],
      previous: ["Previous step", "←", moves("previous")],
      nextPass: ["Next pass", "Shift+→", moves("nextPass")],
      previousPass: ["Previous pass", "Shift+←", moves("previousPass")],
      first: ["First step", "Home", moves("first")],
      last: ["Last step", "End", moves("last")],
      play: ["Play or pause", "Space", () => stepper.player.toggle()],
      verdict: ["Go to the check's finding", "", () => stepper.marks.follow()],
      explain: ["Why the selected op stays", "W", () => panes.bring("right", { tab: "Why" })],
      filter: ["Filter the steps", "/", () => bench.tree.focusFilter()],
      foldAll: ["Fold or unfold all passes", "", () => bench.tree.foldAll()],
      showStep: ["Show the step", "", () => panes.bring("middle", { code: "" })],
      split: ["Side by side", "", () => view.toggle("layout", "split")],
      allLines: ["All lines", "", () => view.toggle("lines", "all")],
      saveStep: ["Download this step's IR", "", () => stepper.saving.start(stepper.number)],
    }),
    ...group("", {
      showSource: ["Show the source", "E", () => bench.showSource()],
      nextView: ["Next view", "]", () => panes.turnTab(1)],
      previousView: ["Previous view", "[", () => panes.turnTab(-1)],
      panes: [
        "The code, its view, or both",
        "G",
        () => view.set({ pane: NEXT_PANE[view.settings.pane] }),
      ],
      foldLeft: ["Show or hide the passes", "T", () => view.toggle("left", "0")],
      foldMiddle: ["Show or hide the code", "", () => view.toggle("pane", "graph")],
      foldRight: ["Show or hide the view", "", () => view.toggle("pane", "diff")],
      resetPanes: ["Reset the panes", "", () => view.set({ left: "", right: "", pane: "" })],
      frontLeft: ["Passes", "", () => panes.bring("left"), unlisted],
      frontMiddle: ["Code", "", () => panes.bring("middle"), unlisted],
      frontRight: ["View", "", () => panes.bring("right"), unlisted],
      present: ["Present", "P", () => view.toggle("present", "1")],
      fullScreen: ["Full screen", "F", () => presenter.toggleFullScreen()],
      theme: ["Light or dark", "", () => bar.chooseTheme()],
      back: ["End the selection, or presenter mode", "Esc", () => back(bench)],
      palette: ["Commands", "Ctrl+K", () => bench.palette.showCommands(), everywhere],
      keys: ["Keys", "?", () => bench.palette.showKeys()],
    }),
    ...group("presenter steps", {
      clickOn: [
        "Step on, by a clicker",
        "PageDown",
        (event) => bench.lesson.clickedOn(event?.repeat),
      ],
      clickBack: ["Step back, by a clicker", "PageUp", moves("previous")],
    }),
    ...group("presenter", {
      larger: ["Larger type", "+", () => presenter.grow(1), { also: "=" }],
      smaller: ["Smaller type", "-", () => presenter.grow(-1)],
    }),
  ];
}

export class Commands {
  constructor(bench) {
    Object.assign(this, { bench, all: commandTable(bench) });
    for (const button of bench.root.querySelectorAll("[data-command]")) {
      const { title, keys } = this.named(button.dataset.command);
      button.title ||= keys ? `${title} (${keys})` : title;
      if (!button.textContent.trim()) button.ariaLabel = title;
    }
    bench.root.addEventListener("click", (event) => {
      const id = event.target.closest("[data-command]")?.dataset.command;
      const command = id && this.named(id);
      if (this.available().includes(command)) command.run();
    });
  }

  named(id) {
    return this.all.find((command) => command.id === id);
  }

  available() {
    const { stepper, presenter, isOffline } = this.bench;
    const has = {
      "": true,
      server: !isOffline,
      steps: stepper.number !== null,
      presenter: presenter.isOn,
    };
    return this.all.filter(({ needs }) => needs.split(" ").every((need) => has[need]));
  }

  /** With those of the parts. A part's command first brings that part into sight. */
  listed() {
    const { panes, editor, graph, passes, bar, log, lesson, stepper } = this.bench;
    const within = (name, commands, bring) =>
      commands.map(({ title, run, ...rest }) => ({
        ...rest,
        title: `${name}: ${title.replace(`${name}: `, "")}`,
        run: () => {
          bring();
          run();
        },
      }));
    const views = panes.tabs
      .filter((tab) => !tab.hidden)
      .map(({ title, value }) => ({
        title: `View: ${title}`,
        run: () => panes.bring("right", { tab: value }),
      }));
    const showGraph = () => panes.bring("right", { tab: "" });
    return [
      ...this.available().filter(({ isListed }) => isListed !== false),
      ...views,
      ...within("Editor", editor.commands, () => this.bench.showSource()),
      ...within("Graph", stepper.history ? graph.commands : [], showGraph),
      ...[lesson, passes, bar, log].flatMap((part) => part.commands),
    ];
  }
}
