//! Lists the page's files, for the binary to embed. They are served as they are, so the build needs no npm.

use std::path::Path;
use std::{env, fs, io};

/// The folders of `web/` that browsers load.
const FOLDERS: [&str; 2] = ["client/src", "page"];

fn main() -> io::Result<()> {
    let web = Path::new("../../web");
    let mut pending: Vec<_> = FOLDERS.into_iter().filter(|name| web.join(name).exists()).map(String::from).collect();
    pending.iter().for_each(|folder| println!("cargo::rerun-if-changed={}", web.join(folder).display()));
    let mut entries = Vec::new();
    while let Some(path) = pending.pop() {
        if web.join(&path).is_dir() {
            for entry in fs::read_dir(web.join(&path))? {
                let name = entry?.file_name().to_string_lossy().into_owned();
                pending.extend((!name.starts_with('.') && !name.ends_with(".ts")).then(|| format!("{path}/{name}")));
            }
        } else {
            let file = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/", {path:?})"#);
            entries.push(format!("({path:?}, include_bytes!({file})),\n"));
        }
    }
    entries.sort();
    fs::write(
        Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("web.rs"),
        format!("&[{}]", entries.concat()),
    )
}
