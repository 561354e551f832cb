"""Feedback on an assistant's messages, as a library. The names here are the public ones."""

from feedback_core.model.changes import Change
from feedback_core.model.errors import (
    BadPage,
    FeedbackError,
    LogUnreadable,
    MessageConflict,
    NoteBlank,
    NoteTooLarge,
    ParentNotFound,
    Refusal,
    ServiceClosed,
    SessionExists,
    SessionExternal,
    SessionLocked,
    SessionNotFound,
    StorageError,
    StoreUnusable,
    TargetNotFound,
    VersionConflict,
)
from feedback_core.model.filters import Filter
from feedback_core.model.items import CATEGORIES, Category, Event, Item, Rating
from feedback_core.model.messages import Message, MessagePage, Session, SessionPage
from feedback_core.model.results import ExportPage, HistoryPage, Imported, Row, RowPage, Stats
from feedback_core.service import FeedbackService
from feedback_core.store.copying import copy_store

__all__ = [
    "CATEGORIES",
    "BadPage",
    "Category",
    "Change",
    "Event",
    "ExportPage",
    "FeedbackError",
    "FeedbackService",
    "Filter",
    "HistoryPage",
    "Imported",
    "Item",
    "LogUnreadable",
    "Message",
    "MessageConflict",
    "MessagePage",
    "NoteBlank",
    "NoteTooLarge",
    "ParentNotFound",
    "Rating",
    "Refusal",
    "Row",
    "RowPage",
    "ServiceClosed",
    "Session",
    "SessionExists",
    "SessionExternal",
    "SessionLocked",
    "SessionNotFound",
    "SessionPage",
    "Stats",
    "StorageError",
    "StoreUnusable",
    "TargetNotFound",
    "VersionConflict",
    "copy_store",
]
