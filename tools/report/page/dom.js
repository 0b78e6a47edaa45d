// Makes elements. A string among the children becomes a text node, so nothing from a program is read as HTML.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

// html("div.card", child, [child, child]). Children that are empty, false or 0 are left out.
function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes.length ? { class: classes.join(" ") } : {}, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function figure(title, remark, ...children) {
  return html("figure", html("figcaption", title, remark && html("span", remark)), children);
}

// `panels` are [label, contents].
function tabs(panels) {
  const bodies = panels.map(([, contents]) => html("div.panel", contents));
  if (panels.length <= 1) return bodies[0];
  const buttons = panels.map(([label]) => fill(html("button", label), { role: "tab" }, []));
  const choose = (chosen) => {
    bodies.forEach((body, place) => (body.hidden = place !== chosen));
    buttons.forEach((button, place) => button.setAttribute("aria-selected", place === chosen));
  };
  buttons.forEach((button, place) => button.addEventListener("click", () => choose(place)));
  choose(0);
  return [fill(html("div.tabs", buttons), { role: "tablist" }, []), bodies];
}
