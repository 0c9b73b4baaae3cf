// Signing in with a password or an application credential.

import { send } from "./api.js";
import { h } from "./dom.js";
import { failure, field } from "./widgets.js";

const METHODS = { password: "Password", application_credential: "Application credential" };

export function signInPage(view, account, welcome) {
  let method = "password";
  let error = null;
  let waiting = false;

  async function submit(event) {
    event.preventDefault();
    if (waiting) return;
    const given = { method, ...Object.fromEntries(new FormData(event.target)) };
    [error, waiting] = [null, true];
    draw();
    try {
      welcome(await send("POST", "session", given));
    } catch (refusal) {
      [error, waiting] = [refusal, false];
      draw();
    }
  }

  function choice([value, label]) {
    const onclick = () => {
      [method, error] = [value, null];
      draw();
    };
    return h("button", { type: "button", "aria-pressed": `${method === value}`, onclick }, label);
  }

  const draw = () =>
    view.show(
      "Sign in",
      h(
        "form.card.sign-in",
        { onsubmit: submit },
        h("h1", "Sign in"),
        h("p.about", account.ended ? "Your session has ended." : "With your OpenStack account."),
        h(
          "div.choices",
          { role: "group", "aria-label": "Method" },
          Object.entries(METHODS).map(choice),
        ),
        h(
          "div",
          { key: method },
          method === "password" ? passwordFields(account) : credentialFields(),
        ),
        error && failure(error),
        h("button.primary", { "aria-disabled": `${waiting}` }, waiting ? "Signing in…" : "Sign in"),
      ),
    );
  draw();
}

const input = (name, attributes) =>
  h("input", { name, required: true, autocapitalize: "none", spellcheck: "false", ...attributes });

const passwordFields = (account) => [
  field("User name", input("user", { autocomplete: "username", autofocus: true })),
  field("Password", input("secret", { type: "password", autocomplete: "current-password" })),
  account.asks_project && field("Project", input("project")),
  field("Domain", input("domain", { value: "Default" })),
  account.asks_project &&
    field("Project's domain", input("project_domain", { required: false }), "If it is another."),
];

const credentialFields = () => [
  field("Credential ID", input("user", { autocomplete: "off" })),
  field("Secret", input("secret", { type: "password", autocomplete: "off" })),
];
