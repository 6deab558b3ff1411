//! What each message from the daemon does.

use reasonix_proto::{VERSION, method::GoalList};

use crate::{
    link::{DaemonConnection, version_mismatch},
    tui::{
        app::{OpeningScreen, TuiApp},
        chat::ViewRefresh,
        daemon::DaemonMessage,
        row::ALERT,
    },
    view::text,
};

impl TuiApp {
    pub fn take_message(&mut self, message: DaemonMessage<Self>) {
        match message {
            DaemonMessage::Connected(connection) => self.connected(connection),
            DaemonMessage::Disconnected(loss) => {
                self.daemon.connection = None;
                self.chat.subscription = None;
                self.disconnection = Some(loss);
            }
            DaemonMessage::GoalsNeedingAttention(goals) => {
                self.goals_needing_attention = goals;
                self.poll();
            }
            DaemonMessage::Transcript { generation, update } => self.take_transcript_update(generation, *update),
            DaemonMessage::SubscriptionEnded => self.refresh(),
            DaemonMessage::Failed(problem) => self.show_problem(&problem),
            DaemonMessage::Answered(then) => then(self),
        }
    }

    fn connected(&mut self, connection: DaemonConnection) {
        if connection.status.version != VERSION {
            self.chat.transcript.note(ALERT, text::hint(&version_mismatch(&connection.status.version)));
        }
        (self.daemon.connection, self.disconnection, self.view_refresh) = (Some(connection), None, ViewRefresh::None);
        self.follow();
        self.refresh();
        match self.opening_screen.take() {
            Some(OpeningScreen::Session(id)) => self.open_id(id),
            Some(OpeningScreen::Last) => self.open_last(),
            Some(OpeningScreen::Goals) => self.daemon.call(GoalList::default(), Self::open_goals),
            Some(OpeningScreen::New) | None => {}
        }
        self.load_workspace();
        self.send_next();
    }
}
