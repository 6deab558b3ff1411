// The review of a session's changes: its files and report on one side, the diff on the other.

import type { ReviewComment, SessionView } from "@reasonix/client";
import { FileDiff as DiffIcon, PanelLeft } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import { draftOf } from "../chat/drafts.ts";
import { useKnown } from "../daemon/daemon.ts";
import { useAsk, useAskEach } from "../daemon/requests.ts";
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
import { type DiffHandle, DiffView } from "./DiffView.tsx";
import { FileTree, inTreeOrder, Lines } from "./FileTree.tsx";
import { FirstAttemptReport } from "./FirstAttemptReport.tsx";
import { type FileDiff, filesOf } from "./patch.ts";
import type { Layout } from "./rows.ts";
import { SendComments } from "./SendComments.tsx";
import { Settle } from "./Settle.tsx";
import { useComments } from "./useComments.ts";
import "./review.css";

const LAYOUTS: Options<Layout> = [
  ["unified", "Unified"],
  ["split", "Side by side"],
];
const NARROWEST_SPLIT_PX = 640;
const NO_COMMENTS: ReviewComment[] = [];
const NONE_VIEWED: Record<string, number> = {};

interface Props {
  view: SessionView;
  /** Shows the work that an escalated goal has put aside, which can only be read. */
  isFirstAttempt?: boolean;
  /** Leads to the next review, once this one's changes are landed, applied, sent back or discarded. */
  moveOn?: () => void;
}

export function Review({ view, isFirstAttempt = false, moveOn }: Props): ReactNode {
  // At work, it is asked once a step and not at each event.
  const version = isAtWork(view) ? `step ${view.steps}` : view.seq;
  const diff = useAsk("goal.diff", { id: view.id, first_attempt: isFirstAttempt }, { version });
  const earlierGoals = isFirstAttempt ? undefined : diff.data?.with;
  const earlierVersions = useKnown(({ sessions }) => earlierGoals?.map((id) => sessions.get(id)?.seq).join());
  const earlierDiffs = useAskEach("goal.diff", earlierGoals?.map((id) => ({ id })) ?? [], { version: earlierVersions });
  const files = useMemo(() => {
    if (!diff.data || (earlierGoals && !earlierDiffs.data)) return undefined;
    const earlier = earlierDiffs.data?.flatMap((one, nth) => inTreeOrder(filesOf(one, earlierGoals?.[nth]))) ?? [];
    return [...inTreeOrder(filesOf(diff.data)), ...earlier];
  }, [diff.data, earlierGoals, earlierDiffs.data]);
  if (view.kind === "goal" && view.checkout?.state === "discarded")
    return (
      <Empty icon={DiffIcon} title="Its changes were discarded">
        {whatStaysApplied(view)}
      </Empty>
    );
  return (
    <Answered to={diff}>
      {() =>
        files ? (
          <Changes view={view} isFirstAttempt={isFirstAttempt} moveOn={moveOn} files={files} />
        ) : (
          <Answered to={earlierDiffs}>{() => null}</Answered>
        )
      }
    </Answered>
  );
}

function Changes({ view, isFirstAttempt, moveOn, files }: Props & { files: FileDiff[] }): ReactNode {
  const review = `${draftOf(view)}${isFirstAttempt ? ":first" : ""}`;
  const comments = useComments(view);
  // Comments are on the result, which the first attempt is no part of.
  const shownComments = isFirstAttempt ? { ...comments, all: NO_COMMENTS } : comments;
  const ownFiles = files.filter((file) => !file.earlierGoal);
  const earlierGoals = [...new Set(files.flatMap((file) => file.earlierGoal ?? []))];
  const [viewed, setViewed] = useStored(`viewed:${review}`, NONE_VIEWED);
  const [wanted, setLayout] = useStored<Layout>("diff-layout", "unified");
  const [width, measure] = useWidth();
  const [linked, link] = useParameter("file");
  const [current, setCurrent] = useState(linked || files[0]?.key);
  const [showsSide, setShowsSide] = useState(false);
  const diff = useRef<DiffHandle>(null);
  const layout = width < NARROWEST_SPLIT_PX ? "unified" : wanted;

  const at = files.findIndex(({ key }) => key === current);
  const open = (file: FileDiff | undefined): void => {
    if (!file) return;
    setShowsSide(false);
    setCurrent(file.key);
    link(file.key);
    diff.current?.show(file.key);
  };
  const toggleViewed = ({ key, digest }: FileDiff): void => {
    const others = Object.entries(viewed).filter(([other]) => other !== key);
    setViewed(Object.fromEntries(viewed[key] === digest ? others : [...others, [key, digest]]));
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
          {earlierGoals.length > 0 && (
            <span className="warn">
              {" "}
              with {earlierGoals.length === 1 ? "goal" : "goals"} {earlierGoals.join(", ")}
            </span>
          )}
        </p>
        {width >= NARROWEST_SPLIT_PX && (
          <Segments label="Layout" options={LAYOUTS} value={layout} onChange={setLayout} />
        )}
        {!isFirstAttempt && (
          <div className="buttons">
            <SendComments view={view} review={review} files={ownFiles} comments={comments} moveOn={moveOn} />
            {view.kind === "goal" && files.length > 0 && (
              <Settle goal={view} unsent={comments.all.length} moveOn={moveOn} />
            )}
          </div>
        )}
      </div>
      <div className={`review-panes ${showsSide ? "shows-side" : ""}`}>
        <aside aria-label="Files and report" tabIndex={0}>
          <FileTree files={files} current={current} viewed={viewed} comments={shownComments.all} onOpen={open} />
          {isFirstAttempt ? (
            attempt && <FirstAttemptReport attempt={attempt} />
          ) : (
            <Report view={view} files={ownFiles} />
          )}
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
                comments={shownComments}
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
