// The start of each plugin. `skillforge connect` puts COMMAND above it, and the host's own part below.
import { spawn } from "node:child_process";

const PATIENCE_MS = 30_000;

// Give the hook one event, and return its answer. Whatever goes wrong, the answer is empty.
function hook(event, fields) {
  return new Promise((resolve) => {
    const child = spawn("/bin/sh", ["-c", COMMAND], { cwd: "/", stdio: ["pipe", "pipe", "ignore"] });
    const timer = setTimeout(resolve, PATIENCE_MS, "");
    const chunks = [];
    const finish = () => {
      clearTimeout(timer);
      resolve(Buffer.concat(chunks).toString());
    };
    child.on("error", finish).on("close", finish);
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.stdin.on("error", () => {}).end(JSON.stringify({ hook_event_name: event, ...fields }));
  })
    .then((output) => JSON.parse(output))
    .then(({ hookSpecificOutput: said = {}, systemMessage, continue: goesOn }) => ({
      context: said.additionalContext,
      refusal: said.permissionDecisionReason,
      announcement: systemMessage,
      stops: goesOn === false,
    }))
    .catch(() => ({}));
}

function afterTool(fields, result, failed) {
  return hook(failed ? "PostToolUseFailure" : "PostToolUse", { ...fields, tool_response: result });
}
