//! The selected key's value: a document, or the members of a collection.

use std::time::Instant;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::keys::ttl_label;
use crate::decode::{Decoding, ValueView};
use crate::frontend::browse::data::content::{Document, Member, MemberPage};
use crate::frontend::browse::data::key_list::Entry;
use crate::frontend::browse::data::reader::{Answer, Body, Extent, Loaded, Read, ValueReader};
use crate::frontend::browse::widgets::list::{Column, Hit, List, Motion};
use crate::frontend::browse::widgets::{Focus, error_lines, frame, name, type_label};
use crate::model::{Bytes, Ttl};
use crate::render::terminal::fit;
use crate::syntax::{format_count, format_size};

/// The next page is read when the selection comes this close to the last member.
const READ_AHEAD: usize = 50;
/// Past this, the members at the top are dropped.
const MAX_MEMBER_BYTES: usize = 16 << 20;

pub struct ValuePane {
    pub reader: ValueReader,
    pub key: Option<Bytes>,
    /// The user's options for decoding, which apply unless `shows_hex`.
    decoding: Decoding,
    pub shows_hex: bool,
    entry: Option<Entry>,
    content: Content,
    is_waiting: bool,
}

enum Content {
    Text(Document, Extent),
    Members(Box<Members>),
}

struct Members {
    page: MemberPage,
    length: Option<u64>,
    dropped: usize,
    list: List,
    opened: Option<Document>,
}

impl ValuePane {
    pub fn new(reader: ValueReader, view: Option<ValueView>) -> Self {
        Self {
            reader,
            key: None,
            decoding: ValueView::decoding(view),
            shows_hex: matches!(view, Some(ValueView::Hex)),
            entry: None,
            content: note(Vec::new()),
            is_waiting: false,
        }
    }

    /// Reads the key, unless it is shown already.
    pub fn show(&mut self, key: Option<&[u8]>, extent: Extent) {
        let is_same = self.key.as_deref() == key;
        if !is_same {
            (self.key, self.entry) = (key.map(Bytes::from), None);
            self.content = Content::Text(Document::default(), Extent::Preview);
        }
        let lacks_rest =
            extent == Extent::Whole && matches!(self.content, Content::Text(_, Extent::Preview));
        if !is_same || lacks_rest && !self.is_waiting {
            self.reload(extent);
        }
    }

    pub fn reload(&mut self, extent: Extent) {
        let Some(key) = self.key.clone() else { return };
        self.ask(Read::Key(key, extent, self.view()));
    }

    fn ask(&mut self, read: Read) {
        self.reader.read(read);
        self.is_waiting = true;
    }

    fn view(&self) -> ValueView {
        if self.shows_hex { ValueView::Hex } else { ValueView::Decoded(self.decoding) }
    }

    pub fn toggle_hex(&mut self, extent: Extent) {
        self.shows_hex ^= true;
        match &self.content {
            Content::Members(members) if members.opened.is_none() && extent == Extent::Preview => {}
            Content::Members(_) => self.open_member(),
            Content::Text(..) => self.reload(extent),
        }
    }

    pub fn receive(&mut self, number: u64, answer: Answer) {
        if number != self.reader.latest || self.key.is_none() {
            return;
        }
        self.is_waiting = false;
        match (answer, &mut self.content) {
            (Answer::Key(Ok(Some(loaded))), _) => self.take(*loaded),
            (Answer::Key(Ok(None)), _) => {
                (self.entry, self.content) =
                    (None, note(vec!["This key no longer exists.".dim().into()]))
            }
            (Answer::Key(Err(error)) | Answer::Page(Err(error)), _) => {
                self.content = note(error_lines(&error))
            }
            (Answer::Page(Ok(page)), Content::Members(members)) => members.extend(page),
            (Answer::Member(document), Content::Members(members)) => {
                members.opened = Some(document)
            }
            (Answer::Page(_) | Answer::Member(_), Content::Text(..)) => {}
        }
    }

    /// The position in the same key is kept, as after an edit.
    fn take(&mut self, Loaded { info, length, body }: Loaded) {
        self.entry = Some(Entry::new(info));
        self.content = match (body, std::mem::replace(&mut self.content, note(Vec::new()))) {
            (Body::Value(mut document, extent), old) => {
                if let Content::Text(old, _) = old {
                    document.page.first = old.page.first;
                }
                Content::Text(document, extent)
            }
            (Body::Members(page), old) => {
                let mut list =
                    if let Content::Members(old) = old { old.list } else { List::default() };
                list.go(Motion::Rows(0), page.members.len());
                Content::Members(Box::new(Members { page, length, dropped: 0, list, opened: None }))
            }
        };
    }

    fn member(&self) -> Option<&Member> {
        let Content::Members(members) = &self.content else { return None };
        members.page.members.get(members.list.selected)
    }

    /// The selected member, if `edit` can change it by itself.
    pub fn field(&self) -> Option<&[u8]> {
        self.member()?.field.as_deref()
    }

    pub fn can_open_member(&self) -> bool {
        matches!(&self.content, Content::Members(members) if members.opened.is_none())
    }

    pub fn open_member(&mut self) {
        let Some(member) = self.member() else { return };
        self.ask(Read::Member(member.content.clone(), self.view()));
    }

    /// Whether one was open.
    pub fn close_member(&mut self) -> bool {
        let Content::Members(members) = &mut self.content else { return false };
        members.opened.take().is_some()
    }

    pub fn go(&mut self, motion: Motion) {
        let members = match &mut self.content {
            Content::Text(text, _) => return text.page.go(motion),
            Content::Members(members) => members,
        };
        if let Some(text) = &mut members.opened {
            return text.page.go(motion);
        }
        let length = members.page.members.len();
        members.list.go(motion, length);
        if matches!(motion, Motion::First) && members.dropped > 0 {
            self.reload(Extent::Whole);
        } else if members.list.selected + READ_AHEAD >= length
            && !members.page.is_last
            && !self.is_waiting
        {
            self.ask(Read::NextPage);
        }
    }

    pub fn click(&mut self, at: Position) {
        if let Content::Members(members) = &mut self.content
            && members.opened.is_none()
            && let Some(Hit::Row(row)) = members.list.hit(at, members.page.members.len())
            && std::mem::replace(&mut members.list.selected, row) == row
        {
            self.open_member();
        }
    }

    pub fn draw(&mut self, area: Rect, screen: &mut Buffer, focus: Focus) {
        let mut title = self.key.as_deref().map(name).unwrap_or_default();
        if let Some(member) = self.member().filter(|_| !self.can_open_member()) {
            title = format!("{title} › {}", member.cells[0]);
        }
        let inner = frame(area, screen, &title, "", focus);
        let body = Rect { y: inner.y + 1, height: inner.height.saturating_sub(1), ..inner };
        let (headline, footer) = match &mut self.content {
            Content::Text(text, _) => draw_document(text, body, screen),
            Content::Members(members) => members.draw(body, screen, focus),
        };
        self.description(headline, inner.width.into())
            .render(Rect { height: inner.height.min(1), ..inner }, screen);
        frame(area, screen, &title, &footer, focus);
    }

    /// Where it is too long for `width`, the headline is cut before the TTL is.
    fn description(&self, headline: Option<String>, width: usize) -> Line<'static> {
        let Some(entry) = &self.entry else { return Line::default() };
        let ttl = match entry.ttl_at(Instant::now()) {
            Some(Ttl::Persistent) => "no expiry".into(),
            ttl => format!("TTL {}", ttl_label(ttl)),
        };
        let label = type_label(entry.info.key_type.as_ref());
        let room = width.saturating_sub(label.width());
        let ttl = fit(&format!(" · {ttl}"), room);
        let headline = headline.or(entry.info.bytes.map(format_size));
        let headline = headline.map(|text| fit(&format!(" · {text}"), room - ttl.width()));
        Line::from_iter([label, headline.unwrap_or_default().dim(), ttl.dim()])
    }
}

/// A headline and a footer.
type Captions = (Option<String>, String);

fn draw_document(document: &mut Document, area: Rect, screen: &mut Buffer) -> Captions {
    document.page.draw(area, screen);
    (document.headline.clone(), document.page.position())
}

impl Members {
    fn extend(&mut self, page: MemberPage) {
        let members = &mut self.page.members;
        members.extend(page.members);
        self.page.is_last = page.is_last;
        let mut bytes = 0;
        let excess = members.iter().rposition(|member| {
            bytes += member.content.weight() + member.cells.iter().map(String::len).sum::<usize>();
            bytes > MAX_MEMBER_BYTES
        });
        let excess = excess.unwrap_or(0).min(self.list.selected);
        members.drain(..excess);
        (self.dropped, self.list.selected) = (self.dropped + excess, self.list.selected - excess);
    }

    fn draw(&mut self, area: Rect, screen: &mut Buffer, focus: Focus) -> Captions {
        if let Some(text) = &mut self.opened {
            return draw_document(text, area, screen);
        }
        let MemberPage { titles, members, .. } = &self.page;
        let near = members.iter().skip(self.list.selected.saturating_sub(100)).take(200);
        let widest =
            near.map(|member| member.cells[0].width()).chain(titles.iter().map(String::len)).max();
        let first_width = (widest.unwrap_or(0) + 1).min((area.width / 2).into()) as u16;
        let columns =
            titles.iter().enumerate().map(|(index, title)| match index + 1 < titles.len() {
                true => Column::text(title, first_width),
                false => Column::wide(title, 1),
            });
        self.list.draw((area, screen), &columns.collect::<Vec<_>>(), members.len(), focus, |row| {
            let mut cells: Vec<_> = members[row].cells.iter().cloned().map(Span::from).collect();
            if let [first, _, ..] = &mut cells[..] {
                *first = first.clone().blue();
            }
            cells
        });
        let position = format_count((self.dropped + self.list.selected + 1) as u64);
        (None, format!("{position} of {}", self.length.map_or("?".into(), format_count)))
    }
}

fn note(lines: Vec<Line<'static>>) -> Content {
    Content::Text(Document::from_lines(lines), Extent::Whole)
}
