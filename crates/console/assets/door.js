// Leads from a page without the frame to where the person was going. The pages' path is a secret that no cookie may
// carry to the bare address, so `console.js` keeps it in storage, which belongs to this port alone.
"use strict";

const { next } = document.querySelector("main").dataset;
const base = localStorage.getItem("base");
// Under that path the session was sent, and refused.
if (next && base && !location.pathname.startsWith(base)) {
  fetch(`${base}waiting`).then((response) => response.ok && location.replace(base + next));
}

const back = document.getElementById("back");
if (back && document.referrer.startsWith(`${location.origin}/`) && document.referrer !== location.href) {
  back.href = document.referrer;
}
