//! The Gitea client by itself. Gitea's pages hold three items here.

use std::sync::Arc;

use nodewell_forge::audit::Usage;
use nodewell_forge::{
    Error, Forge, Kind, Landing, Location, Marked, Place, Reviews, State, Status, Style, User,
};
use nodewell_tests::wait_until;
use serde_json::json;
use tokio::runtime::Runtime;

use crate::project::{Account, Project};

fn connect(project: &Project, who: &Account) -> Arc<dyn Forge> {
    let location = Location::new(Kind::Gitea, &project.url, None, None).unwrap();
    location.connect(&who.token.as_str().into()).unwrap()
}

#[test]
fn the_client_reads_and_writes_what_gitea_shows() {
    let project = Project::new("client", 1, |_| {});
    let Project { bot, writer, reader, root, .. } = &project;
    let opened = [(writer, "a"), (reader, "b"), (writer, "c"), (writer, "d")]
        .map(|(author, name)| project.open_pull(author, name, (name, name)));
    let (forge, runtime) = (connect(&project, bot), Runtime::new().unwrap());

    let pulls = runtime.block_on(forge.open_pulls()).unwrap();
    assert!(pulls.iter().map(|pull| &pull.head).eq(opened.iter().map(|pull| &pull.head)));
    assert_eq!(
        Vec::from_iter(pulls.iter().map(|it| it.author_can_write)),
        [true, false, true, true]
    );
    let no_admin = runtime.block_on(connect(&project, writer).open_pulls());
    assert!(matches!(no_admin, Err(Error::Denied(_))), "{no_admin:?}");

    let states = [State::Pending, State::Success, State::Failure, State::Error, State::Cancelled];
    let (head, place) = (&opened[0].head, Place::Pull("1".into()));
    for (context, last) in (0..).zip(states) {
        for state in [State::Running, last] {
            let status = Status {
                context: format!("c{context}"),
                state,
                description: "é".repeat(300),
                url: None,
            };
            runtime.block_on(forge.set_status(head, &place, &status)).unwrap();
        }
    }
    let statuses = runtime.block_on(forge.statuses(head)).unwrap();
    assert_eq!(Vec::from_iter(statuses.iter().map(|status| status.state))[..4], states[..4]);
    assert_eq!(statuses[4].state, State::Error, "a cancelled run must satisfy no required check");

    (0..4).for_each(|_| project.comment(reader, &opened[0], "a word"));
    runtime.block_on(forge.comment("1", "the last word")).unwrap();
    let comments = runtime.block_on(forge.comments("1")).unwrap();
    assert_eq!((comments.len(), comments[4].text.as_str()), (5, "the last word"));
    assert_eq!(runtime.block_on(forge.can_write(&comments[0].author)), Ok(false));
    assert_ne!(
        runtime.block_on(forge.open_pull("1")).unwrap().unwrap().activity,
        pulls[0].activity
    );

    for (who, verdict, is_met) in [
        (reader, "APPROVED", false),
        (root, "COMMENT", false),
        (bot, "REQUEST_CHANGES", false),
        (bot, "APPROVED", true),
        (bot, "REQUEST_CHANGES", false),
    ] {
        project.review(who, &opened[0], verdict);
        let reviews = runtime.block_on(forge.reviews(&pulls[0], Style::default())).unwrap();
        assert_eq!(reviews == Reviews::Met, is_met, "{verdict}: {reviews:?}");
    }

    project.review(bot, &opened[0], "APPROVED");
    for (patterns, is_met) in [
        (&["c1", "nodewell/*"][..], true),
        (&["c1", "c2"], false),
        (&["c*"], false),
        (&["absent"], false),
    ] {
        let rule = json!({ "enable_status_check": true, "status_check_contexts": patterns });
        project.protect(rule);
        let reviews = runtime.block_on(forge.reviews(&pulls[0], Style::default())).unwrap();
        assert_eq!(reviews == Reviews::Met, is_met, "{patterns:?}: {reviews:?}");
    }
    project.protect(json!({ "enable_status_check": false }));

    project.clone.git(&["switch", "--quiet", "main"]);
    let commit = project.clone.write("c", "c").write("d", "d").commit();
    project.push(bot, "main").exits(0);
    let mark = |index: usize, head: &str| {
        let landing = Landing { head: head.into(), commit: commit.clone(), is_squashed: true };
        runtime.block_on(forge.mark_merged(&opened[index].id, &landing)).unwrap()
    };
    wait_until("Gitea to see the push", || project.tip() == commit);
    assert_eq!(mark(2, &opened[0].head), Marked::LeftOpen);
    assert_eq!([mark(2, &opened[2].head), mark(2, &opened[2].head)], [Marked::Merged; 2]);
    assert_eq!(project.wait_until_merged(&opened[2])["merge_commit_sha"], commit);
    let issue = project.block(&opened[3]);
    assert_eq!(mark(3, &opened[3].head), Marked::Blocked);
    project.close(issue);
    project.allow_manual_merge(false);
    assert_eq!(mark(3, &opened[3].head), Marked::Closed);
    assert_eq!(runtime.block_on(forge.open_pulls()).unwrap().len(), 2);
}

#[test]
fn a_team_that_may_write_code_counts_once_the_account_can_see_into_it() {
    let project = Project::new("teams", 0, |_| {});
    let [coder, triager] = [("coders", "write"), ("triagers", "read")].map(|(name, code)| {
        let units = json!({ "repo.code": code, "repo.issues": "write", "repo.pulls": "write" });
        let (team, member) = (project.add_team(name, units), project.add_account(name));
        project.join(team, &member);
        (team, User { id: 1, login: member.login, is_app: false })
    });
    let (forge, runtime) = (connect(&project, &project.bot), Runtime::new().unwrap());
    let reader = User { id: 1, login: project.reader.login.clone(), is_app: false };
    let writers =
        || [&coder.1, &triager.1, &reader].map(|it| runtime.block_on(forge.can_write(it)).unwrap());
    assert_eq!(writers(), [false; 3]);
    let audit =
        || runtime.block_on(forge.audit(Usage { takes_commands: true, queue: None })).unwrap();
    assert!(matches!(&audit()[..], [hidden] if hidden.summary.contains("the team coders")));

    [coder.0, triager.0].into_iter().for_each(|team| project.join(team, &project.bot));
    assert_eq!(writers(), [true, false, false]);
    assert_eq!(audit(), []);
}
