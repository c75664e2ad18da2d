// A call's page and audio wait in a template until they are wanted, so that long reports load fast.
function fill(call) {
  if (!call.querySelector(".body")) call.append(held(call).querySelector(".body").cloneNode(true));
}

function openLinked(hash) {
  const call = $(hash.slice(1));
  if (!call?.matches(".call")) return;
  fill(call);
  call.hidden = false;
  call.open = true;
  call.scrollIntoView();
}

const calls = [...document.querySelectorAll(".call")];
const searchable = (call) =>
  (call.text ??= (call.querySelector("summary").textContent + [...held(call).querySelectorAll(".sub, .moment, .line span")].map((part) => part.textContent).join(" ")).toLowerCase());

$("filter").addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  for (const call of calls) call.hidden = !searchable(call).includes(wanted);
  const shown = calls.filter((call) => !call.hidden).length;
  $("shown").textContent = (wanted ? `${shown.toLocaleString("en")} of ` : "") + calls.length.toLocaleString("en");
});
document.addEventListener("toggle", ({ target }) => target.matches(".call[open]") && fill(target), true);
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link) openLinked(link.hash);
});
calls.filter((call) => call.open).forEach(fill);
openLinked(location.hash);
