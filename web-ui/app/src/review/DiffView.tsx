// The scrolling diff of all files. It draws only the rows in sight, and keeps the present file's heading on top.

import {
  type ReactNode,
  type Ref,
  useCallback,
  useEffect,
  useImperativeHandle,
  useMemo,
  useRef,
  useState,
} from "react";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { useDaemon } from "../daemon/daemon.ts";
import { complain } from "../ui/toasts.ts";
import { safe } from "../words/text.ts";
import { CommentBox } from "./CommentBox.tsx";
import { type Anchor, keyOf } from "./comments.ts";
import { FileHeading, LineView } from "./DiffRows.tsx";
import { EarlierGoalHeading } from "./EarlierGoalHeading.tsx";
import { type FileDiff, filesOf, type Hunk } from "./patch.ts";
import { type Layout, type Row, rowsOf } from "./rows.ts";
import type { Comments } from "./useComments.ts";

export interface DiffHandle {
  show: (key: string) => void;
}

interface Props {
  ref: Ref<DiffHandle>;
  session: string;
  /** Its lines take no comments, since the goal no longer has them. */
  isFirstAttempt?: boolean;
  files: FileDiff[];
  layout: Layout;
  viewed: Record<string, number>;
  comments: Comments;
  /** The file to open at. */
  first: string;
  onToggleViewed: (file: FileDiff) => void;
  /** The reader has scrolled to this file. */
  onReach: (key: string) => void;
}

const LINE_PX = 20;
/** The margin above the list, in review.css. */
const MARGIN_PX = 14;
const WHOLE_FILE = 1_000_000;

/** A file's whole text holds only for the patch that it was asked for with. */
const versionOf = ({ digest, key }: FileDiff): string => `${digest} ${key}`;

export function DiffView(props: Props): ReactNode {
  const { ref, session, isFirstAttempt, files, layout, viewed, comments, first, onToggleViewed, onReach } = props;
  const { link } = useDaemon();
  const [editing, setEditing] = useState<Anchor>();
  const [whole, setWhole] = useState<Partial<Record<string, Hunk[]>>>({});
  const [pinned, setPinned] = useState<string>();
  const list = useRef<VirtualizerHandle>(null);
  const isSteered = useRef(false);

  const rows = useMemo(() => {
    const shown = files.map((file) => ({ ...file, hunks: whole[versionOf(file)] ?? file.hunks }));
    const commented = editing ? [...comments.all, editing] : comments.all;
    return rowsOf(shown, layout, ({ key, digest }) => viewed[key] === digest, commented);
  }, [files, whole, layout, viewed, comments.all, editing]);

  const show = (key: string): void => {
    isSteered.current = true;
    list.current?.scrollToIndex(
      Math.max(
        0,
        rows.findIndex(({ file }) => file.key === key),
      ),
    );
  };
  useImperativeHandle(ref, () => ({ show }));
  const [start] = useState(() => rows.findIndex(({ file }) => file.key === first));
  useEffect(() => {
    isSteered.current = start > 0;
    if (start > 0) list.current?.scrollToIndex(start);
  }, [start]);

  const onScroll = (offset: number): void => {
    const top = rows[list.current?.findItemIndex(offset + 1) ?? 0];
    setPinned(top?.kind === "end" || top?.kind === "earlier-goal" || offset <= 0 ? undefined : top?.file.key);
    // A short file at the end cannot reach the top, and is still the one that was asked for.
    if (top && !isSteered.current) onReach(top.file.key);
  };
  const toggleWhole = (file: FileDiff): void => {
    const put = (hunks?: Hunk[]): void => setWhole((old) => ({ ...old, [versionOf(file)]: hunks }));
    if (whole[versionOf(file)]) put();
    else
      link
        .call("goal.diff", {
          id: file.earlierGoal ?? session,
          path: file.path,
          context: WHOLE_FILE,
          first_attempt: isFirstAttempt,
        })
        .then((diff) => put(filesOf(diff)[0]?.hunks), complain);
  };
  const opener = useRef<HTMLElement>(null);
  const edit = useCallback((anchor: Anchor, from: HTMLElement) => {
    opener.current = from;
    setEditing(anchor);
  }, []);
  // A comment goes to the session that is reviewed, so only its own lines take one.
  const takesComments = (file: FileDiff): boolean => !isFirstAttempt && !file.earlierGoal;
  const commentOnFile = (anchor: Anchor, from: HTMLElement): void => {
    if (anchor.path === pinned) show(anchor.path);
    edit(anchor, from);
  };
  const heading = (file: FileDiff): ReactNode => (
    <FileHeading
      file={file}
      isViewed={viewed[file.key] === file.digest}
      isWhole={!!whole[versionOf(file)]}
      onComment={takesComments(file) ? commentOnFile : undefined}
      onToggleWhole={() => toggleWhole(file)}
      onToggleViewed={() => {
        if (file.key === pinned) show(file.key);
        onToggleViewed(file);
      }}
    />
  );
  const draw = (row: Row): ReactNode => {
    const onComment = takesComments(row.file) ? edit : undefined;
    switch (row.kind) {
      case "earlier-goal":
        return <EarlierGoalHeading id={row.id} />;
      case "file":
        return heading(row.file);
      case "end":
        return null;
      case "remark":
      case "heading":
        return safe(row.text);
      case "single":
        return <LineView path={row.file.path} hunk={row.hunk} line={row.line} onComment={onComment} />;
      case "pair":
        return (
          <>
            <LineView path={row.file.path} hunk={row.hunk} line={row.left} side="old" onComment={onComment} />
            <LineView path={row.file.path} hunk={row.hunk} line={row.right} side="new" onComment={onComment} />
          </>
        );
      case "comment":
        return (
          <CommentBox
            anchor={row.anchor}
            text={comments.all.find((comment) => keyOf(comment) === keyOf(row.anchor))?.text ?? ""}
            isEditing={!!editing && keyOf(editing) === keyOf(row.anchor)}
            onChange={(text) => comments.put(row.anchor, text)}
            onEdit={() => setEditing(row.anchor)}
            onDone={() => {
              setEditing(undefined);
              opener.current?.focus({ preventScroll: true });
            }}
          />
        );
    }
  };
  const pinnedFile = files.find(({ key }) => key === pinned);
  const editor = editing ? rows.findIndex((row) => row.kind === "comment" && keyOf(row.anchor) === keyOf(editing)) : -1;
  const steerByHand = (): void => void (isSteered.current = false);

  return (
    <div
      className="diff-scroller"
      role="region"
      aria-label="Diff"
      tabIndex={0}
      onWheel={steerByHand}
      onPointerDown={steerByHand}
      onKeyDown={steerByHand}
    >
      <div className="pinned">{pinnedFile && <div className="diff-row file">{heading(pinnedFile)}</div>}</div>
      <Virtualizer
        ref={list}
        data={rows}
        itemSize={LINE_PX}
        startMargin={MARGIN_PX}
        bufferSize={400}
        keepMounted={editor < 0 ? [] : [editor]}
        onScroll={onScroll}
      >
        {(row) => (
          <div key={row.key} className={`diff-row ${row.kind}`}>
            {draw(row)}
          </div>
        )}
      </Virtualizer>
    </div>
  );
}
