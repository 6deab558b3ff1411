// The review of a session's changes: its files and report on one side, the diff on the other.

import type { SessionView } from "@reasonix/client";
import { FileDiff as DiffIcon, PanelLeft } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import { useAsk } from "../daemon/requests.ts";
import { Report } from "../session/Report.tsx";
import { useActions } from "../ui/actions.ts";
import { type Options, Segments } from "../ui/fields.tsx";
import { useParameter } from "../ui/Filter.tsx";
import { useWidth } from "../ui/measure.ts";
import { Answered, Empty } from "../ui/Notes.tsx";
import { useStored } from "../ui/stored.ts";
import { whatStaysApplied } from "../words/settling.ts";
import { isAtWork } from "../words/standing.ts";
import { count } from "../words/text.ts";
import { useComments } from "./comments.ts";
import { type DiffHandle, DiffView } from "./DiffView.tsx";
import { FileTree, inTreeOrder, Lines } from "./FileTree.tsx";
import { FirstAttemptReport } from "./FirstAttemptReport.tsx";
import { type FileDiff, filesOf } from "./patch.ts";
import type { Layout } from "./rows.ts";
import { SendComments } from "./SendComments.tsx";
import { Settle } from "./Settle.tsx";
import "./review.css";

const LAYOUTS: Options<Layout> = [
  ["unified", "Unified"],
  ["split", "Side by side"],
];
const NARROWEST_SPLIT_PX = 640;
const NONE_VIEWED: Record<string, number> = {};

interface Props {
  view: SessionView;
  /** Shows the work that an escalated goal has put aside, which can only be read. */
  isFirstAttempt?: boolean;
}

export function Review({ view, isFirstAttempt = false }: Props): ReactNode {
  // At work, it is asked once a step and not at each event.
  const version = isAtWork(view) ? `step ${view.steps}` : view.seq;
  const diff = useAsk("goal.diff", { id: view.id, first_attempt: isFirstAttempt }, { version });
  const files = useMemo(() => diff.data && inTreeOrder(filesOf(diff.data)), [diff.data]);
  if (view.kind === "goal" && view.checkout?.state === "discarded")
    return (
      <Empty icon={DiffIcon} title="Its changes were discarded">
        {whatStaysApplied(view)}
      </Empty>
    );
  return (
    <Answered to={diff}>
      {() => files && <Changes view={view} isFirstAttempt={isFirstAttempt} files={files} />}
    </Answered>
  );
}

function Changes({ view, isFirstAttempt, files }: Props & { files: FileDiff[] }): ReactNode {
  // Ids begin again in another home, and a browser's storage outlives one.
  const review = `${view.id}@${view.created}${isFirstAttempt ? ":first" : ""}`;
  const comments = useComments(review);
  const [viewed, setViewed] = useStored(`viewed:${review}`, NONE_VIEWED);
  const [wanted, setLayout] = useStored<Layout>("diff-layout", "unified");
  const [width, measure] = useWidth();
  const [linked, link] = useParameter("file");
  const [current, setCurrent] = useState(linked || files[0]?.path);
  const [showsSide, setShowsSide] = useState(false);
  const diff = useRef<DiffHandle>(null);
  const layout = width < NARROWEST_SPLIT_PX ? "unified" : wanted;

  const at = files.findIndex(({ path }) => path === current);
  const open = (file: FileDiff | undefined): void => {
    if (!file) return;
    setShowsSide(false);
    setCurrent(file.path);
    link(file.path);
    diff.current?.show(file.path);
  };
  const toggleViewed = ({ path, digest }: FileDiff): void => {
    const others = Object.entries(viewed).filter(([other]) => other !== path);
    setViewed(Object.fromEntries(viewed[path] === digest ? others : [...others, [path, digest]]));
  };
  useActions([
    { name: "Next file", keys: "]", repeats: true, run: () => open(files[at + 1]) },
    { name: "Previous file", keys: "[", repeats: true, run: () => open(files[at - 1]) },
    { name: "Mark this file as viewed", keys: "v", run: () => files[at] && toggleViewed(files[at]) },
    { name: "Unified or side by side", keys: "s", run: () => setLayout(wanted === "split" ? "unified" : "split") },
  ]);
  const attempt = view.kind === "goal" && view.first_attempt;
  const sum = (side: 0 | 1): number => files.reduce((total, { lines }) => total + (lines?.[side] ?? 0), 0);

  return (
    <>
      <div className="review-bar">
        <button
          type="button"
          className="button side-switch"
          aria-pressed={showsSide}
          onClick={() => setShowsSide(!showsSide)}
        >
          <PanelLeft /> Files and report
        </button>
        <p className="extent">
          <strong>{count(files.length, "file")}</strong> <Lines lines={[sum(0), sum(1)]} />
        </p>
        {width >= NARROWEST_SPLIT_PX && (
          <Segments label="Layout" options={LAYOUTS} value={layout} onChange={setLayout} />
        )}
        {!isFirstAttempt && (
          <div className="buttons">
            <SendComments view={view} review={review} files={files} comments={comments} />
            {view.kind === "goal" && files.length > 0 && <Settle goal={view} unsent={comments.all.length} />}
          </div>
        )}
      </div>
      <div className={`review-panes ${showsSide ? "shows-side" : ""}`}>
        <aside aria-label="Files and report" tabIndex={0}>
          <FileTree files={files} current={current} viewed={viewed} comments={comments.all} onOpen={open} />
          {isFirstAttempt ? attempt && <FirstAttemptReport attempt={attempt} /> : <Report view={view} files={files} />}
        </aside>
        <div className="diff" ref={measure}>
          {files.length === 0 ? (
            <Empty
              icon={DiffIcon}
              title={isFirstAttempt ? "The first attempt changed no file" : "This session has changed no file"}
            />
          ) : (
            width > 0 && (
              <DiffView
                ref={diff}
                session={view.id}
                isFirstAttempt={isFirstAttempt}
                files={files}
                layout={layout}
                viewed={viewed}
                comments={comments}
                first={linked}
                onToggleViewed={toggleViewed}
                onReach={setCurrent}
              />
            )
          )}
        </div>
      </div>
    </>
  );
}
