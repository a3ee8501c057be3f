/** The page's style sheet. No meaning rests on colour alone. */
export const style: string = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --box: #f8f9fb; --line: #d5d9e0; --wire: #7d8694;
  --text: #1b2028; --muted: #586170;
  --error: #b81f2d; --error-tint: #fdeeee; --warning: #855400; --warning-tint: #fdf3d9;
  --note: #1559b8; --note-tint: #e9f1fd; --good: #17703a;
  --found: #ffe27a; --gap: 2rem; --margin: max(1.25rem, (100% - 73.5rem) / 2);
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #0f1217; --card: #181c23; --box: #1f242d; --line: #353c48; --wire: #7d8694;
    --text: #e6e9ee; --muted: #a0a9b7;
    --error: #ff8f8f; --error-tint: #391c20; --warning: #efc062; --warning-tint: #352a12;
    --note: #8ab8ff; --note-tint: #172842; --good: #6fd394; --found: #f0cf5a;
  }
}
* { box-sizing: border-box; margin: 0; }
body { background: var(--page); color: var(--text); font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
ul, ol { list-style: none; padding: 0; }
code, pre { font: 12.5px/1.5 ui-monospace, monospace; }
a, u { color: inherit; text-decoration-color: var(--wire); text-underline-offset: 3px; }
small { font-size: 12px; }
mark { background: var(--found); color: #000; border-radius: 2px; }
button, input { font: inherit; color: inherit; }
summary, button, label { cursor: pointer; }
:focus-visible { outline: 2px solid var(--note); outline-offset: 2px; }
.scripted [hidden] { display: none; }
html:not(.scripted) .items > [hidden] { display: list-item; content-visibility: auto; }
html:not(.scripted) :is(#search, .filters, .copy) { display: none; }
small, dt, h4, .count, .noun, .scope, .nothing, .idle, #status, section > header p, ::placeholder { color: var(--muted); font-weight: 400; }

.top, .bar { display: flex; flex-wrap: wrap; align-items: baseline; padding: .6rem var(--margin); background: var(--card); }
.top { gap: .1rem 1.5rem; padding-bottom: 0; }
h1 { font-size: 1.15rem; }
.verdict { font-size: 1rem; font-weight: 600; }
.scope { flex-basis: 100%; }
.bar { position: sticky; top: 0; z-index: 1; flex-wrap: nowrap; gap: .75rem; border-bottom: 1px solid var(--line); }
#search { flex: 0 0 17rem; min-width: 0; }
#search, button { padding: .35rem .7rem; background: var(--box); border: 1px solid var(--wire); border-radius: 6px; }
#status, nav a { white-space: nowrap; }
nav { display: flex; flex: 1; flex-wrap: wrap; justify-content: flex-end; gap: 0 .9rem; font-size: 13px; }

main { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); gap: 1.3rem 1.5rem; padding: 1rem var(--margin) 2rem; }
main * { scroll-margin: 5rem 0 1rem; }
section:not([id^="by-"]) { grid-column: 1 / -1; }
section > header { display: flex; flex-wrap: wrap; justify-content: space-between; align-items: baseline; gap: 0 1rem; margin-bottom: .45rem; }
section[id^="by-"] > header { display: block; }
h2 { font-size: 1rem; }
.filters { display: flex; flex-wrap: wrap; gap: 0 1rem; }
.more { margin-top: .5rem; }
section:not(#workloads) > .items, article { background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
section:not(#workloads) > .items { overflow: clip; }
section:not(#workloads) > .items > li { padding: .5rem .9rem; box-shadow: 0 -1px var(--line); outline-offset: -2px; }
section#risk:not(#workloads) > .items { border-color: var(--error); }
#risk > header p { color: var(--error); font-weight: 600; }
#risk a { display: block; margin: -.5rem -.9rem; padding: .5rem .9rem; text-decoration: none; outline-offset: -3px; }
u { white-space: nowrap; }

.badge { display: inline-block; padding: 0 .5rem; border-radius: 1rem; background: var(--box); color: var(--muted); font-size: 12px; font-weight: 600; }
.badge.error { background: var(--error-tint); }
.badge.warning { background: var(--warning-tint); }
.badge.note { background: var(--note-tint); }
.error { color: var(--error); }
.warning { color: var(--warning); }
.note { color: var(--note); }
.good { color: var(--good); }

.row, .total { display: grid; gap: .75rem; align-items: baseline; }
.row { grid-template-columns: minmax(0, 2fr) 4.5rem minmax(0, 3fr); }
.total { grid-template-columns: minmax(0, 1fr) auto 7rem 5rem; }
.row > :nth-child(2), .total > :not(:first-child) { text-align: right; }
meter { width: 5rem; height: .6rem; vertical-align: baseline; background: none; }
::-webkit-meter-bar { height: .6rem; background: var(--line); border: 0; }
::-webkit-meter-optimum-value { background: var(--note); }
.warning ::-webkit-meter-optimum-value { background: var(--warning); }
::-moz-meter-bar { background: var(--note); }

.finding > summary::after { content: ""; display: block; clear: both; }
.finding > summary code { float: right; margin-left: 1rem; color: var(--muted); }
.message { margin-left: .25rem; font-weight: 600; }
dl { display: grid; grid-template-columns: 4rem minmax(0, 1fr); gap: .4rem .75rem; margin: .6rem 0 .3rem 1rem; }
dd > p + p { margin-top: .2rem; }
pre { margin: .3rem 0; padding: .45rem .7rem; background: var(--box); border: 1px solid var(--line); border-radius: 6px; white-space: pre-wrap; }
.copyable { display: flex; align-items: baseline; gap: .4rem; }
.copyable pre { flex: 1; }
.copy { flex: none; font-size: 12px; user-select: none; }

article { margin-bottom: .6rem; padding: .65rem .9rem .75rem; }
h3 { font-size: .95rem; }
.side { display: grid; grid-template-columns: 3.75rem minmax(0, 1fr); }
.side + .side { margin-top: .5rem; border-top: 1px dashed var(--line); }
h4 { padding-top: .9rem; font-size: 12px; font-weight: 600; }
.nothing { padding-top: .8rem; }
.why, .rest { margin-top: .5rem; }
.rest summary { color: var(--muted); }

.chain { display: grid; grid-template-columns: minmax(0, 12fr) minmax(0, 11fr) minmax(0, 16fr) minmax(0, 7fr); gap: var(--gap); margin-top: .5rem; }
.chain li { position: relative; padding: .35rem .6rem; background: var(--box); border: 1px solid var(--line); border-radius: 6px; }
.chain :is(i, em, code, strong, .fullness) { font-size: 12px; font-style: normal; }
.chain i { color: var(--muted); }
.chain :is(b, small, code, strong, .fullness) { display: block; }
.chain b { font-size: 13px; font-weight: 600; }
.chain .badge { padding: 0; background: none; }
.chain em { float: right; font-weight: 600; }
.chain .absent { background: none; border-style: dashed; }
.chain .differs { background: var(--note-tint); border-color: var(--note); box-shadow: inset 3px 0 var(--note); }
.chain .flagged { --mark: var(--warning); background: var(--warning-tint); border-color: var(--mark); }
.chain :is(.broken, .flagged:has(strong.error)) { --mark: var(--error); background: var(--error-tint); border-color: var(--mark); }
.joined::before, .broken:not(:first-child)::before { content: ""; position: absolute; top: 50%; right: 100%; width: calc(var(--gap) + 1px); border: solid var(--wire); border-width: 2px 0 0; }
.chain :is(.broken, .flagged)::before { border-style: dotted; border-color: var(--mark); }
.broken::after, .flagged::after { content: "×" / ""; position: absolute; top: calc(50% - 9px); right: calc(100% + var(--gap) / 2 - 10px); width: 20px; border-radius: 50%; background: var(--mark); color: var(--card); font: 700 16px/20px sans-serif; text-align: center; }
.flagged::after { content: "!" / ""; font-size: 13px; }
.chain > :is(:first-child, .flagged:not(.joined))::after { top: -8px; right: calc(100% - 8px); }

@media screen and (max-width: 46rem) {
  :root { --gap: 1.4rem; --margin: .75rem; }
  .top { padding-bottom: .6rem; }
  .bar { display: contents; }
  #search { position: sticky; top: 0; z-index: 1; width: 100%; padding: .6rem var(--margin); border-width: 1px 0; border-radius: 0; font-size: 16px; outline-offset: -2px; }
  nav, #status:not(:empty) { justify-content: flex-start; gap: .3rem .9rem; padding: .5rem var(--margin) 0; }
  main, .side, dl { grid-template-columns: minmax(0, 1fr); }
  .finding > summary code { display: block; float: none; margin: 0; }
  dl { gap: .1rem; margin-left: 0; }
  dd + dt { margin-top: .4rem; }
  .row { grid-template-columns: minmax(0, 1fr) auto; gap: 0 .75rem; }
  .row > :last-child { grid-column: 1 / -1; }
  .total { grid-template-columns: minmax(0, 1fr) auto auto; }
  .total meter { display: none; }
  .chain { grid-template-columns: minmax(0, 1fr); margin-bottom: 1.5rem; }
  .chain .absent:not(.broken) { display: none; }
  .joined::before, .broken:not(:first-child)::before { top: auto; bottom: 100%; right: 50%; width: 0; height: calc(var(--gap) + 1px); border-width: 0 0 0 2px; }
  .broken::after, .flagged::after { top: calc(var(--gap) / -2 - 11px); right: calc(50% - 9px); }
}

@media print {
  :root { --page: #fff; --gap: 1.5rem; --margin: 0; print-color-adjust: exact; zoom: .8; }
  .bar, .filters, .copy, u, section:not(#workloads) .more { display: none; }
  main { display: block; }
  section { margin-bottom: 1.3rem; }
  section:not(#workloads) .later { display: list-item; }
  .finding::details-content { content-visibility: visible; }
  html:not(.scripted) .items > [hidden] { content-visibility: visible; }
  .finding, .chain, .row { break-inside: avoid; }
  section > header, h3 { break-after: avoid; }
}
`;
