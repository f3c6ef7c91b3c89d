//! PowerShell's cmdlets and the commands of cmd. The parser has already resolved the aliases.

use super::columns::*;
use crate::effect::program::Operands;

#[rustfmt::skip]
const OPTIONS: &[Flag] = &[
    value(&["-path", "-literalpath", "-filepath", "-uri", "-name", "-id"], Operand),
    flag(&["-recurse", "/s", "/e", "/mir"], Recursive),
    flag(&["-force", "/f"], Plain),
    flag(&["-whatif"], DryRun),
    flag(&["-confirm", "-verbose", "/q", "/y", "-usebasicparsing"], Cosmetic),
    value(&["-destination", "-newname"], Destination),
    value(&["-pattern"], Pattern),
    value(&["-filter", "-include"], Include),
    value(&["-exclude"], Exclude),
    value(&["-outfile"], File(Write)).runs_anything(),
    value(&["-erroraction", "-ea", "-encoding"], Cosmetic),
    value(&["-value", "-inputobject"], Plain),
    value(&["-workingdirectory"], Folder),
    value(&["-method"], Method),
    value(&["-body"], Body),
];

#[rustfmt::skip]
const VALUED: &[&str] = &["-itemtype", "-type", "-depth", "-totalcount", "-head", "-first", "-tail",
    "-last", "-readcount", "-delimiter", "-context", "-headers", "-contenttype", "-timeoutsec"];

const fn cmdlet(names: &'static [&'static str], operands: Operands) -> Program {
    program(names, operands).syntax(Syntax::Windows).options(OPTIONS).valued(VALUED)
}

#[rustfmt::skip]
pub(crate) static ROWS: &[Program] = &[
    cmdlet(&["set-location"], Filler).client(Client::ReadOnlyReader),
    cmdlet(&["write-output", "get-location"], Filler).client(Client::ReadOnly),
    cmdlet(&["push-location", "pop-location", "write-host", "start-sleep", "out-null"], Filler),
    cmdlet(&["select-object"], Report).client(Client::ReadOnly),
    cmdlet(&["where-object", "sort-object", "measure-object", "format-table", "format-list",
        "out-string", "convertto-json", "convertfrom-json", "get-command", "get-help", "get-date",
        "get-process", "get-service", "where"], Report),
    cmdlet(&["get-childitem"], EachOrHere(Inspect)).client(Client::ReadOnlyReader),
    cmdlet(&["test-path"], Each(Inspect)).client(Client::ReadOnlyReader),
    cmdlet(&["get-item"], Each(Inspect)).client(Client::ReadOnlyReader),
    cmdlet(&["get-filehash", "get-acl", "resolve-path"], Each(Inspect)),
    cmdlet(&["get-content"], Each(Read)).client(Client::ReadOnlyReader),
    cmdlet(&["import-csv", "import-clixml", "format-hex"], Each(Read)),
    cmdlet(&["select-string"], AfterFirst(Search)).client(Client::ReadOnlyReader),
    cmdlet(&["findstr"], AfterFirst(Search)),
    cmdlet(&["set-content", "clear-content"], First(Write)).destroys()
        .client(Client::AcceptedWriter),
    cmdlet(&["out-file"], First(Write)).destroys().client(Client::Writer),
    cmdlet(&["add-content"], First(Write)).client(Client::AcceptedWriter),
    cmdlet(&["new-item"], First(Write)).client(Client::Writer),
    cmdlet(&["tee-object", "export-csv"], First(Write)).destroys(),
    cmdlet(&["copy-item"], Copy).client(Client::Writer),
    cmdlet(&["xcopy", "robocopy", "compress-archive", "expand-archive"], Copy).recursive()
        .writes_anywhere(),
    cmdlet(&["move-item"], Move).recursive().destroys().keeps_a_copy().client(Client::Writer),
    cmdlet(&["rename-item", "ren", "rni"], Move).recursive().destroys().keeps_a_copy(),
    cmdlet(&["remove-item"], Each(Delete)).destroys().client(Client::AcceptedWriter),
    cmdlet(&["icacls", "attrib", "set-acl", "takeown"], First(SetMode)).destroys(),
    cmdlet(&["invoke-webrequest", "invoke-restmethod", "start-bitstransfer"], Urls).anywhere(),
    cmdlet(&["stop-process", "taskkill", "format-volume", "stop-computer", "restart-computer"],
        Words).anywhere().destroys(),
    cmdlet(&["stop-service", "start-service", "restart-service", "set-service", "reg", "sc", "net",
        "schtasks", "set-executionpolicy"], Words).anywhere(),
    cmdlet(&["invoke-command", "foreach-object", "start-job"], Words).runs_anything(),
    program(&["invoke-expression"], Eval(Dialect::PowerShell)).syntax(Syntax::Windows)
        .runs_anything(),
    program(&["start-process"], Eval(Dialect::PowerShell)).syntax(Syntax::Windows).runs_anything()
        .options(&[value(&["-filepath", "-argumentlist", "-args"], Operand),
            value(&["-workingdirectory"], Folder), value(&["-verb", "-windowstyle"], Plain)]),
    program(&["powershell", "pwsh"], Shell(Dialect::PowerShell)).syntax(Syntax::Windows)
        .valued(&["-executionpolicy", "-ep", "-windowstyle"]).runs_anything()
        .options(&[flag(&["-command"], CodeFollows), value(&["-file"], Operand),
            value(&["-workingdirectory"], Folder), value(&["-encodedcommand"], EncodedCode)]),
    program(&["cmd"], Shell(Dialect::PowerShell)).syntax(Syntax::Windows).runs_anything()
        .options(&[flag(&["/c", "//c", "/k"], CodeFollows)]),
];
