// The dashboard's script. Without it a page can still be read, but not updated or acted on.

import { finishLogin, handleForms } from "./actions.js";
import { followLogs } from "./log.js";
import { keepFresh } from "./refresh.js";

finishLogin();
handleForms();
keepFresh();
followLogs();

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  const isTyping = event.target instanceof Element && event.target.matches("input, select");
  if (event.key === "/" && !isTyping && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
});
