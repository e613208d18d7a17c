// Starts `ecko lsp`. Everything but highlighting comes from there.
const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

/** @param {import("vscode").ExtensionContext} context */
async function start(context) {
  const settings = () => workspace.getConfiguration("ecko");
  const files = workspace.createFileSystemWatcher("**/{*.ecko,*ecko.json}");
  const options = () => ({ runOnSave: settings().get("runOnSave") });
  client = new LanguageClient(
    "ecko",
    "Ecko",
    { command: settings().get("path"), args: ["lsp"] },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "ecko" })),
      initializationOptions: options,
      synchronize: { fileEvents: files },
    },
  );
  const tell = () =>
    client.sendNotification("workspace/didChangeConfiguration", { settings: { ecko: options() } });
  context.subscriptions.push(
    files,
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("ecko") && tell()),
  );
  await client.start();
}

/** @param {import("vscode").ExtensionContext} context */
exports.activate = async (context) => {
  if (workspace.isTrusted) {
    await start(context);
  } else {
    context.subscriptions.push(workspace.onDidGrantWorkspaceTrust(() => start(context)));
  }
};

exports.deactivate = () => client?.stop();
