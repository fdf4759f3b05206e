//! A first workflow, chosen by the files at the top of a repository.

pub struct Starter {
    pub language: &'static str,
    pub path: String,
    pub text: String,
}

/// A marker file, its language, an image and the steps. The first match wins.
const KNOWN: [(&str, &str, &str, &[&str]); 8] = [
    ("Cargo.toml", "Rust", "rust:1", &["cargo test"]),
    ("go.mod", "Go", "golang:1", &["go vet ./...", "go test ./..."]),
    (
        "pyproject.toml",
        "Python",
        "python:3",
        &["python -m venv .venv", ".venv/bin/pip install . pytest", ".venv/bin/pytest"],
    ),
    (
        "requirements.txt",
        "Python",
        "python:3",
        &[
            "python -m venv .venv",
            ".venv/bin/pip install -r requirements.txt pytest",
            ".venv/bin/python -m pytest",
        ],
    ),
    ("package-lock.json", "Node", "node:lts", &["npm ci", "npm test"]),
    ("package.json", "Node", "node:lts", &["npm install", "npm test"]),
    ("pom.xml", "Java", "maven:3", &["mvn --batch-mode verify"]),
    ("Makefile", "make", "gcc:latest", &["make", "make test"]),
];

pub fn for_files(names: &[String], branch: &str, has_default_image: bool) -> Starter {
    let on = serde_json::json!(format!("refs/heads/{branch}"));
    let Some((_, language, image, steps)) =
        KNOWN.iter().find(|it| names.iter().any(|name| name == it.0))
    else {
        // The name `placeholder` shows in every status, so nobody takes it for a test.
        let image = if has_default_image { "" } else { "image: debian:stable-slim\n" };
        let text = format!(
            "on: pull\n{image}steps:\n  - run: echo Replace this workflow with one that runs your tests.\n"
        );
        return Starter {
            language: "no known language",
            path: ".nodewell/workflows/placeholder.yml".to_owned(),
            text,
        };
    };
    let steps: String = steps.iter().map(|step| format!("  - run: {step}\n")).collect();
    let text =
        format!("on:\n  push: {{refs: [{on}]}}\n  pull: {{}}\nimage: {image}\nsteps:\n{steps}");
    Starter { language, path: ".nodewell/workflows/test.yml".to_owned(), text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_starter_is_a_sound_workflow_that_gates_pulls() {
        for file in KNOWN.iter().map(|it| it.0).chain(["README"]) {
            let folder = tempfile::tempdir().unwrap();
            let starter = for_files(&[file.to_owned()], "it's #1", false);
            std::fs::create_dir_all(folder.path().join(".nodewell/workflows")).unwrap();
            std::fs::write(folder.path().join(&starter.path), &starter.text).unwrap();
            let read = nodewell_runner::workflows::read_folder(folder.path()).unwrap().remove(0);
            assert!(read.mistakes.is_empty(), "{file}: {}", read.mistakes[0]);
            assert!(
                read.workflow.on.find(nodewell_workflow::Event::Pull, "refs/heads/main").is_some()
            );
        }
    }
}
