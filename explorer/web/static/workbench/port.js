// Streamlit sends a component's code again with each change of its data. So the workbench's data
// come through this small one, and its code once, in code.js. Either may arrive first.

import { workbenchCode } from "./meeting.js";

export default function mount({ data, parentElement, setStateValue }) {
  const answer = JSON.parse(new TextDecoder().decode(data));
  workbenchCode.promise.then((code) => {
    const port = parentElement.querySelector(".port");
    if (!port.firstElementChild) {
      parentElement.adoptedStyleSheets = [code.sheet];
      if (code.bench) code.bench.moveTo(port);
      else port.innerHTML = code.html;
    }
    code.bench ??= new code.Workbench(port.firstElementChild);
    code.bench.update(answer, (request) => setStateValue("ask", request));
  });
}
