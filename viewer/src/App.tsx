import type { ComponentType } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Address, linkTo, useAddress } from "./address";
import { isReport } from "./api/client";
import { SessionContext, useServer } from "./api/hooks";
import type { Status } from "./api/types";
import { type Period, ZoomContext } from "./charts/zoom";
import { printable } from "./format";
import { Collector } from "./pages/Collector";
import { Heap } from "./pages/Heap";
import { Overview } from "./pages/Overview";
import { Parallel } from "./pages/Parallel";
import { RunChoice, Runs } from "./pages/Runs";
import { Sql } from "./pages/Sql";
import { Guard } from "./parts";
import { ThemeContext, useThemeChoice } from "./theme";
import { Timeline } from "./timeline/Timeline";

interface Page {
  name: string;
  title: string;
  Content: ComponentType<{ address: Address }>;
  needsServer?: boolean;
}

const overview: Page = { name: "overview", title: "Overview", Content: Overview };
const pages = [
  overview,
  { name: "timeline", title: "Timeline", Content: Timeline, needsServer: true },
  { name: "collector", title: "Collector", Content: Collector },
  { name: "heap", title: "Heap", Content: Heap },
  { name: "parallel", title: "Parallel", Content: Parallel },
  { name: "sql", title: "SQL", Content: Sql, needsServer: true },
  { name: "runs", title: "Runs", Content: Runs },
].filter((page) => !(isReport && page.needsServer));

function Activity({ status }: { status: Status }) {
  if (status.trouble) return <span class="warning">{printable(status.trouble)}</span>;
  if (status.progress < 1) {
    return (
      <label>
        Summarising {Math.floor(status.progress * 100)}% <progress value={status.progress} />
      </label>
    );
  }
  return status.live ? <span class="live">Live</span> : null;
}

export function App() {
  const { session, error } = useServer();
  const [theme, switchTheme] = useThemeChoice();
  const address = useAddress();
  const zoom = useState<Period>();
  const severalRuns = (session?.trace.runs.length ?? 0) > 1;
  const offered = pages.filter((page) => severalRuns || page.name !== "runs");
  const current = offered.find((page) => page.name === address.page) ?? overview;
  const title = printable(session?.trace.title ?? "");
  useEffect(() => {
    document.title = `${title} · ${current.title} · Telltale`;
  }, [title, current]);

  return (
    <ThemeContext.Provider value={theme}>
      <SessionContext.Provider value={session}>
        <header>
          <strong>Telltale</strong>
          <nav aria-label="Pages">
            {offered.map((page) => (
              <a
                key={page.name}
                href={linkTo(page.name)}
                // The page's view may have changed since this was drawn.
                onClick={({ currentTarget }) =>
                  currentTarget.setAttribute("href", linkTo(page.name))
                }
                aria-current={page === current ? "page" : undefined}
              >
                {page.title}
              </a>
            ))}
          </nav>
          <h1>{severalRuns ? <RunChoice page={current.name} /> : title}</h1>
          <output>
            {error ? (
              <span class="warning">
                No answer ({printable(error)}). Is telltale view still running?
              </span>
            ) : (
              session && <Activity status={session.status} />
            )}
          </output>
          <button type="button" onClick={switchTheme}>
            {theme.dark ? "Light" : "Dark"}
          </button>
        </header>
        <ZoomContext.Provider value={zoom}>
          <Guard key={current.name}>{session && <current.Content address={address} />}</Guard>
        </ZoomContext.Provider>
      </SessionContext.Provider>
    </ThemeContext.Provider>
  );
}
