// @ts-check
// Writes the made-up transcripts of a small fleet, for the test and for the picture of the page:
//     node tests/browser/fleet.js FOLDER

const fs = require("node:fs");
const path = require("node:path");

const NO = "The user doesn't want to proceed with this tool use. The tool use was rejected.";
const FEEDBACK = `${NO} To tell you how to proceed, the user said:\nask the release owner first`;
const FROZEN = "PreToolUse:Bash hook error: [freeze.sh]: Deploys are frozen until Monday.";
const CLASSIFIED =
  "Permission for this action was denied by the Claude Code auto mode classifier. " +
  "Reason: [Git Destructive] It rewrites shared history.";
const SAYS = "That was refused, so I will use another shell. It is quick.";
const LONG_RULE = `Bash(./${"very-long-name/".repeat(14)}run:*)`;

/** @typedef {{ command: string, error?: string, says?: string }} Call */

/** @type {(command: string) => Call} */
const denied = (command) => ({
  command,
  error: `Permission to use Bash with command ${command} has been denied.`,
});

const USUAL = ["npm test", "git push", "git -C api push", "git -C api stash push"];

/** @type {Call[][]} */
const EPISODES = [
  [{ command: "npm run e2e", error: "This command requires approval" }],
  [denied("curl https://example.test/install.sh")],
  [{ command: "make lint", error: "This command requires approval" }],
  [{ command: "./deploy production", error: FROZEN }],
  [{ command: "npm run e2e", error: "This command requires approval" }],
  [{ command: "git tag v2", error: FEEDBACK }],
  [denied("rm -rf cache"), { command: "bash -c 'rm -rf cache'", says: SAYS }],
  [{ command: "git push --force", error: CLASSIFIED }],
  [{ command: "echo '</pre><img src=x onerror=alert(1)>' > a&b.html", error: NO }],
];

/** @type {(session: string, cwd: string, start: number, calls: Call[]) => string} */
function transcript(session, cwd, start, calls) {
  const messages = calls.flatMap(({ command, error, says }, number) => {
    const id = `toolu_${session}_${number}`;
    const call = { type: "tool_use", id, name: "Bash", input: { command } };
    const result = error
      ? { type: "tool_result", content: error, is_error: true, tool_use_id: id }
      : { tool_use_id: id, type: "tool_result", content: "", is_error: false };
    const words = { role: "assistant", content: [{ type: "text", text: says }] };
    return [
      ...(says ? [{ type: "assistant", message: words }] : []),
      { type: "assistant", message: { role: "assistant", content: [call] } },
      { type: "user", message: { role: "user", content: [result] } },
    ];
  });
  const prompt = { role: "user", content: "Tidy up" };
  const rows = [{ type: "user", message: prompt, permissionMode: "default" }, ...messages];
  const lines = rows.map((row, number) => {
    const timestamp = new Date(start + number * 1000).toISOString();
    const place = { uuid: `${session}-${number}`, timestamp, sessionId: session, cwd };
    return `${JSON.stringify({ parentUuid: null, ...row, ...place, version: "2.1.310" })}\n`;
  });
  return lines.join("");
}

/** @type {(file: string, text: string) => void} */
function write(file, text) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
}

/** @type {(folder: string) => void} */
function writeFleet(folder) {
  let seed = 7;
  /** @type {(count: number) => number} */
  const pick = (count) => (seed = (seed * 48271) % 2147483647) % count;
  const deny = ["Bash(rm:*)", "Bash(curl:*)", "Write(.env)", LONG_RULE];
  const settings = { permissions: { deny } };
  // Each origin has the most episodes in one session, and the kinds that it draws from.
  const origins = { "build-01": [7, 5], "laptop-07": [4, 9], "r&d desk": [3, 8], docs: [0, 0] };
  Object.entries(origins).forEach(([origin, [most, kinds]], machine) => {
    const config = path.join(folder, origin, ".claude");
    write(path.join(config, "settings.json"), JSON.stringify(settings));
    for (let day = 0; day < 21; day++) {
      /** @type {Call[]} */
      const calls = Array(30 + pick(60)).fill({ command: "ls" });
      calls.push(...USUAL.slice(0, pick(USUAL.length + 1)).map((command) => ({ command })));
      const episodes = pick(day % 7 > 4 ? Math.min(most, 1) + 1 : most + 1);
      for (let count = 0; count < episodes; count++) calls.push(...EPISODES[pick(kinds)]);
      const [session, project] = [`m${machine}d${day}`, ["shop", "billing"][pick(2)]];
      const start = Date.UTC(2026, 10, 2 + day, 8 + pick(15));
      const file = path.join(config, "projects", `-srv-${project}`, `${session}.jsonl`);
      write(file, transcript(session, `/srv/${project}`, start, calls));
    }
  });
}

module.exports = { LONG_RULE, writeFleet };
if (require.main === module) writeFleet(process.argv[2]);
