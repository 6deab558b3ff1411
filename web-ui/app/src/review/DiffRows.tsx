// Draws a file's heading and a line of its diff.

import { FoldVertical, MessageSquarePlus, UnfoldVertical } from "lucide-react";
import { memo, type ReactNode } from "react";
import { Pieces } from "../ui/Code.tsx";
import { Checkbox } from "../ui/fields.tsx";
import { languageOf } from "../ui/highlight.ts";
import { safe } from "../words/text.ts";
import { piecesOf } from "./colour.ts";
import { type Anchor, anchorOf, anchorOfFile, placeOf } from "./comments.ts";
import { Lines } from "./FileTree.tsx";
import type { FileDiff, Hunk, Line } from "./patch.ts";

interface HeadingProps {
  file: FileDiff;
  isViewed: boolean;
  isWhole: boolean;
  onToggleViewed: () => void;
  onToggleWhole: () => void;
  onComment?: (anchor: Anchor, from: HTMLElement) => void;
}

export function FileHeading(props: HeadingProps): ReactNode {
  const { file, isViewed, isWhole, onToggleViewed, onToggleWhole, onComment } = props;
  return (
    <>
      <h2 className="clip" title={safe(file.path)}>
        {safe(file.path)}
      </h2>
      {file.status !== "changed" && <span className="badge">{file.status === "added" ? "new" : "deleted"}</span>}
      {file.shared && <span className="badge warn">with someone else&apos;s edits</span>}
      <Lines lines={file.lines} />
      {file.status === "changed" && file.hunks.length > 0 && (
        <button
          type="button"
          className="icon"
          title={isWhole ? "Show only the changes" : "Show the whole file"}
          onClick={onToggleWhole}
        >
          {isWhole ? <FoldVertical /> : <UnfoldVertical />}
        </button>
      )}
      {onComment && (
        <button
          type="button"
          className="icon"
          title="Comment on the whole file"
          onClick={(event) => onComment(anchorOfFile(file.path), event.currentTarget)}
        >
          <MessageSquarePlus />
        </button>
      )}
      <Checkbox label="Viewed" value={isViewed} onChange={onToggleViewed} />
    </>
  );
}

interface LineProps {
  path: string;
  hunk: Hunk;
  line?: Line;
  /** Set when it is half of a row. */
  side?: "old" | "new";
  onComment?: (anchor: Anchor, from: HTMLElement) => void;
}

const LOOKS = { " ": "", "+": "added", "-": "removed" };
/** A minified file is one line, which no browser wraps quickly. */
const MAX_CHARS = 5000;

export const LineView = memo(function LineView({ path, hunk, line, side, onComment }: LineProps): ReactNode {
  if (!line) return <div className="line absent" />;
  const anchor = anchorOf(path, line);
  const beyond = line.text.length - MAX_CHARS;
  return (
    <div className={`line ${LOOKS[line.mark]}`}>
      <button
        type="button"
        className="gutter"
        tabIndex={-1}
        disabled={!onComment}
        data-row={side === "old" && line.mark === " " ? undefined : true}
        aria-label={`Comment on ${placeOf(anchor)}`}
        onClick={(event) => onComment?.(anchor, event.currentTarget)}
      >
        {side !== "new" && <span>{line.old}</span>}
        {side !== "old" && <span>{line.new}</span>}
      </button>
      <span className="mark">{line.mark}</span>
      <code>
        {beyond > 0 ? safe(line.text.slice(0, MAX_CHARS)) : <Pieces pieces={piecesOf(line, hunk, languageOf(path))} />}
        {beyond > 0 && <span className="aside">and {beyond} more characters</span>}
        {line.endsUnfinished && <span className="aside">no newline at the end</span>}
      </code>
    </div>
  );
});
