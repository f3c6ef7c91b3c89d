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
    cmdlet(&["set-location", "get-location", "push-location", "pop-location", "write-output",
        "write-host", "start-sleep", "out-null"], Filler),
    cmdlet(&["where-object", "sort-object", "measure-object", "format-table", "format-list",
        "out-string", "convertto-json", "convertfrom-json", "get-command", "get-help", "get-date",
        "get-process", "get-service", "where", "select-object"], Report),
    cmdlet(&["get-childitem"], EachOrHere(Inspect)),
    cmdlet(&["test-path", "get-item", "get-filehash", "get-acl", "resolve-path"], Each(Inspect)),
    cmdlet(&["get-content", "import-csv", "import-clixml", "format-hex"], Each(Read)),
    cmdlet(&["select-string", "findstr"], AfterFirst(Search)),
    cmdlet(&["set-content", "clear-content", "out-file", "tee-object", "export-csv"], First(Write))
        .destroys(),
    cmdlet(&["add-content", "new-item"], First(Write)),
    cmdlet(&["copy-item"], Copy),
    cmdlet(&["xcopy", "robocopy", "compress-archive", "expand-archive"], Copy).recursive()
        .writes_anywhere(),
    cmdlet(&["move-item", "rename-item", "ren", "rni"], Move).recursive().destroys().keeps_a_copy(),
    cmdlet(&["remove-item"], Each(Delete)).destroys(),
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
