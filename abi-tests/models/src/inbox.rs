//! Handing a child to an idle worker.

use crate::explore::{explore, shared, spawn};
use crate::shipped::inbox::{Inbox, Purpose};

fn open_inbox() -> &'static Inbox<(), char> {
    let inbox = shared(Inbox::default());
    assert!(inbox.open(()));
    inbox
}

fn give(inbox: &Inbox<(), char>, item: char) -> Option<char> {
    inbox.book(Purpose::Item, |()| true).then(|| inbox.deliver(item)).map(|()| item)
}

#[test]
fn nothing_is_left_in_an_inbox_that_has_been_closed() {
    explore(3, &["None", "Some('x')"], || {
        let inbox = open_inbox();
        let worker = spawn(|| inbox.close());
        let given = give(inbox, 'x');
        assert_eq!(given, worker.join());
        format!("{given:?}")
    });
}

#[test]
fn a_child_is_taken_by_its_worker_or_by_another_and_never_by_both() {
    explore(3, &["another", "its worker"], || {
        let inbox = open_inbox();
        assert!(give(inbox, 'x').is_some() && give(inbox, 'y').is_none());
        let worker = spawn(|| inbox.close());
        match (inbox.take(|_| true), worker.join()) {
            (Some('x'), None) => "another".into(),
            (None, Some('x')) => "its worker".into(),
            both => panic!("{both:?}"),
        }
    });
}
