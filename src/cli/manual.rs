//! `whodenied completions` and `whodenied man`

use std::io::{self, ErrorKind, Write};

use anyhow::Result;
use clap::Command;
use clap_mangen::Man;

use super::exit::Exit;

pub(crate) fn completions(mut command: Command, shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "whodenied", &mut script);
    print(&script)
}

pub(crate) fn man_page(command: Command) -> Result<Exit> {
    let mut page = Vec::new();
    Man::new(command).render(&mut page)?;
    print(&page)
}

fn print(bytes: &[u8]) -> Result<Exit> {
    match io::stdout().write_all(bytes) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Exit::Done),
    }
}
