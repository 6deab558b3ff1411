//! `rx completions` and `rx man`.

use clap::{Args, Command};
use clap_complete::Shell;
use clap_mangen::Man;
use reasonix_proto::Problem;

use crate::{
    exit::{CommandResult, Exit},
    view::OutputStream,
};

/// Print the completions for a shell
#[derive(Args)]
pub struct CompletionsCommand {
    shell: Shell,
}

impl CompletionsCommand {
    pub fn run(self, mut rx: Command) -> CommandResult {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut rx, "rx", &mut script);
        OutputStream::Out.write(&String::from_utf8_lossy(&script));
        Ok(Exit::Done)
    }
}

/// One page, with a section for each command.
pub fn man(rx: Command) -> CommandResult {
    let (mut rx, mut page) = (rx.disable_help_subcommand(true), Vec::new());
    rx.build();
    let top = Man::new(rx.clone());
    let parts = [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_description_section,
        Man::render_options_section,
        Man::render_extra_section,
    ];
    parts.iter().try_for_each(|render| render(&top, &mut page)).map_err(Problem::internal)?;
    let mut page = String::from_utf8_lossy(&page).into_owned() + ".SH COMMANDS\n";
    describe_below(&rx, &mut page).map_err(Problem::internal)?;
    OutputStream::Out.write(&page);
    Ok(Exit::Done)
}

fn describe_below(parent: &Command, page: &mut String) -> std::io::Result<()> {
    for command in parent.get_subcommands() {
        let own = command.clone().mut_args(|argument| {
            if argument.is_global_set() || argument.get_id() == "help" { argument.hide(true) } else { argument }
        });
        let (man, mut text) = (Man::new(own), Vec::new());
        [Man::render_description_section, Man::render_options_section]
            .iter()
            .try_for_each(|render| render(&man, &mut text))?;
        *page += &format!(".SS \"{}\"\n", command.get_bin_name().unwrap_or_default());
        page.extend(
            String::from_utf8_lossy(&text)
                .lines()
                .filter(|line| !line.starts_with(".SH"))
                .flat_map(|line| [line, "\n"]),
        );
        describe_below(command, page)?;
    }
    Ok(())
}
