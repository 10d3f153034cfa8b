//! Sets up the inspector of `serve`.

use std::fs::File;

use worldcast_inspect::Inspector;

use super::Args;
use crate::Outcome;

/// Other users of a machine can read a command's arguments, but not its environment.
const TOKEN_VARIABLE: &str = "WORLDCAST_ADMIN_TOKEN";

pub fn open(args: &Args) -> Outcome<Inspector> {
    let variable = std::env::var_os(TOKEN_VARIABLE).map(|token| token.to_string_lossy().into_owned());
    let token = args.admin_token.clone().or(variable.filter(|token| !token.is_empty()));
    let mut inspector = token.map_or_else(|| Ok(Inspector::new()), |token| Inspector::with_token(&token))?;
    if let Some(path) = &args.replay {
        let file = File::open(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        inspector.play(file).map_err(|error| format!("cannot play {}: {error}", path.display()))?;
    }
    Ok(inspector)
}
