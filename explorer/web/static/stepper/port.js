// Streamlit sends a component's code again with each change of its data. So the stepper's data come
// through this small one, and its code once, in code.js. Either may arrive first.

import { stepperCode } from "./meeting.js";

export default function mount({ data, parentElement, setStateValue }) {
  const answer = JSON.parse(new TextDecoder().decode(data));
  stepperCode.promise.then(({ Stepper, html, sheet }) => {
    const port = parentElement.querySelector(".port");
    if (!port.firstElementChild) {
      parentElement.adoptedStyleSheets = [sheet];
      port.innerHTML = html;
    }
    const root = port.firstElementChild;
    root.stepper ??= new Stepper(root);
    root.stepper.update(answer, setStateValue);
  });
}
