// Offers to set up a provider where there is no model to work with.

import { Sparkles } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useAsk } from "../daemon/requests.ts";
import { useWorkspace } from "../shell/workspace.tsx";
import { Hint, ProblemNote } from "../ui/Notes.tsx";
import { capital } from "../words/text.ts";
import { ProviderForm } from "./ProviderForm.tsx";

export function FirstRun(): ReactNode {
  const [workspace] = useWorkspace();
  const { data: welcome, error } = useAsk("workspace.get", { workspace });
  const [isOpen, setOpen] = useState(false);
  if (error?.kind === "config") return <ProblemNote problem={error} />;
  if (!welcome || welcome.model) return null;
  return (
    <section className="note first-run" aria-label="Set-up">
      <Sparkles />
      <p>
        <strong>Connect a model to begin</strong>
        <span className="dim">
          <Hint text={welcome.warnings.map(capital).join(" ")} />
        </span>
      </p>
      <button type="button" className="button primary" onClick={() => setOpen(true)}>
        Set up a provider
      </button>
      {isOpen && <ProviderForm workspace={workspace} onClose={() => setOpen(false)} />}
    </section>
  );
}
