import type { JSX } from 'preact';
import { useState } from 'preact/hooks';

interface TabsProps {
  panels: Record<string, JSX.Element>;
  badges: Record<string, string | undefined>;
  first: string;
}

/** A panel starts its work when it is first shown, and then keeps its state. */
export function Tabs({ panels, badges, first }: TabsProps): JSX.Element {
  const [visited, setVisited] = useState([first]);
  const [names, current] = [Object.keys(panels), visited[0]];
  const show = (name: string): void => setVisited([name, ...visited.filter((other) => other !== name)]);
  function move(event: KeyboardEvent): void {
    const at = names.indexOf(current);
    const next = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    const position = (next + names.length) % names.length;
    show(names[position]);
    document.getElementById(`tab-${position}`)!.focus();
  }
  return (
    <>
      <div role="tablist" aria-label="Tasks" onKeyDown={move}>
        {names.map((name, i) => (
          <button
            role="tab"
            id={`tab-${i}`}
            aria-controls={`panel-${i}`}
            aria-selected={name === current}
            tabIndex={name === current ? 0 : -1}
            onClick={() => show(name)}
          >
            {name} {badges[name] && <span class="badge">{badges[name]}</span>}
          </button>
        ))}
      </div>
      {names.map((name, i) => (
        <div role="tabpanel" id={`panel-${i}`} aria-labelledby={`tab-${i}`} hidden={name !== current}>
          {visited.includes(name) && panels[name]}
        </div>
      ))}
    </>
  );
}
