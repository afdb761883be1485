//! What holds private choices or state is its owner's alone.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Running, Sandbox, chain};

/// Runs `sepset` under a umask that hides nothing.
fn unmasked(sandbox: &Sandbox, words: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("umask 000; exec \"$0\" {words}"), env!("CARGO_BIN_EXE_sepset")]);
    shell.current_dir(sandbox.path(""));
    Running::new(shell).finish().exits(0);
}

/// All at or below `path` that anybody but its owner may use.
pub fn open_to_others(path: &Path) -> Vec<PathBuf> {
    let mut open = vec![];
    if path.metadata().unwrap().permissions().mode() & 0o077 != 0 {
        open.push(path.to_owned());
    }
    for entry in path.read_dir().into_iter().flatten() {
        open.extend(open_to_others(&entry.unwrap().path()));
    }
    open
}

#[test]
fn runs_reports_sweeps_and_deployments_are_private_under_any_umask() {
    let sandbox = Sandbox::new();
    sandbox.write("chain.json", &chain());
    sandbox.write("game.yaml", "{kind: congestion, agents: 3, steps: 120}");
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    std::fs::set_permissions(sandbox.path("empty"), PermissionsExt::from_mode(0o777)).unwrap();
    for (words, made) in [
        ("run game.yaml", "runs"),
        ("run chain.json --on sim --out empty", "empty"),
        ("report empty", "empty"),
        ("report empty --out page.html", "page.html"),
        ("sweep game.yaml --vary agents=2,3 --runs 2 --out sweep", "sweep"),
        ("deploy chain.json --to compose --image sepset --out project", "project"),
    ] {
        unmasked(&sandbox, words);
        assert_eq!(open_to_others(&sandbox.path(made)), [""; 0].map(PathBuf::from), "{words}");
    }
    unmasked(&sandbox, "deploy chain.json --to kubernetes --out manifests");
    let open = open_to_others(&sandbox.path("manifests"));
    assert!(!open.iter().any(|path| path.ends_with("manifests") || path.ends_with("secrets.yaml")));
}
