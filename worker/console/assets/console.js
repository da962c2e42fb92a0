// The console works without this, except for sign-in links and live pages.
"use strict";

const refreshDelay = 2000;

// A sign-in link has its ticket in the fragment, where no server logs it.
function useTicket() {
  const form = document.getElementById("sign-in");
  if (!form || !/^#[A-Z2-7]{26,}$/.test(location.hash)) return;
  form.elements.token.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  form.submit();
}

// A page must not change under someone who is deciding, or copying from it.
function isInUse(main) {
  return main.querySelector("details[open]") || !getSelection().isCollapsed;
}

function replaceKeepingFocus(main, fresh) {
  const stops = (root) => [...root.querySelectorAll("a, summary, [tabindex]")];
  const focused = stops(main).find((stop) => stop === document.activeElement);
  main.replaceWith(fresh);
  if (focused) stops(fresh).find((stop) => stop.href === focused.href && stop.textContent === focused.textContent)?.focus({ preventScroll: true });
}

function keepLive() {
  const main = document.querySelector("main[data-live]");
  if (!main) return;
  setTimeout(() => {
    if (document.hidden || isInUse(main)) return keepLive();
    const request = new XMLHttpRequest();
    request.open("GET", main.dataset.live);
    request.responseType = "document";
    request.timeout = 5 * refreshDelay;
    request.onloadend = () => {
      const fresh = request.status === 200 && request.response?.querySelector("main");
      document.getElementById("out-of-date").hidden = Boolean(fresh);
      if (fresh && fresh.querySelector("#sign-in")) return location.reload();
      if (fresh && !isInUse(main) && !fresh.isEqualNode(main)) replaceKeepingFocus(main, fresh);
      keepLive();
    };
    request.send();
  }, refreshDelay);
}

useTicket();
addEventListener("hashchange", useTicket);
keepLive();
