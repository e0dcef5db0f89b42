//! A game's source in a folder of its own, to edit.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

pub struct Project(TempDir);

impl Project {
    pub fn empty() -> Self {
        Self(TempDir::with_prefix("game").unwrap())
    }

    /// A copy of a bundled game.
    pub fn of(game: &str) -> Self {
        let (project, root) = (Self::empty(), super::bundled("games").join(game));
        for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|it| it.path().is_file()) {
            project.write(entry.path().strip_prefix(&root).unwrap().to_str().unwrap(), fs::read(entry.path()).unwrap());
        }
        project
    }

    pub fn root(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    /// Returns the file's whole path.
    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path.to_str().unwrap().into()
    }

    #[track_caller]
    pub fn edit(self, file: &str, old: &str, new: &str) -> Self {
        let text = fs::read_to_string(self.path(file)).unwrap();
        assert!(text.contains(old), "{file} lacks {old}");
        self.write(file, text.replacen(old, new, 1));
        self
    }

    pub fn commit(&self, tag: &str) {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
        for step in [&["init", "-q"][..], &["add", "-A"], &["commit", "-qm", tag], &["tag", tag]] {
            let mut git = std::process::Command::new("git");
            assert!(git.current_dir(self.root()).args(identity).args(step).status().unwrap().success());
        }
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }
}
