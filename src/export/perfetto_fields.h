// The numbers that weft uses from Perfetto's perfetto_trace.proto, one enumeration a message.
#pragma once

enum {
	TRACE_PACKET = 1,
};

enum {
	PACKET_CLOCK_SNAPSHOT = 6,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK_DESCRIPTOR = 60,
};

enum {
	DEFAULTS_TRACK_EVENT = 11,
	DEFAULTS_CLOCK_ID = 58,
};

enum {
	SNAPSHOT_CLOCK = 1,
	SNAPSHOT_PRIMARY_CLOCK = 2,
};

enum {
	CLOCK_FIELD_ID = 1,
	CLOCK_FIELD_TIMESTAMP = 2,
	CLOCK_FIELD_IS_INCREMENTAL = 3,
};

enum {
	TRACK_UUID = 1,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT_UUID = 5,
};

// ProcessDescriptor and ThreadDescriptor.
enum {
	DESCRIPTOR_PID = 1,
	DESCRIPTOR_TID = 2,
	DESCRIPTOR_THREAD_NAME = 5,
	DESCRIPTOR_PROCESS_NAME = 6,
};

// TrackEvent. TrackEventDefaults has the same number for its track.
enum {
	TRACK_EVENT_CATEGORY_IID = 3,
	TRACK_EVENT_ANNOTATION = 4,
	TRACK_EVENT_TYPE = 9,
	TRACK_EVENT_NAME_IID = 10,
	TRACK_EVENT_TRACK_UUID = 11,
	TRACK_EVENT_CATEGORY = 22,
	TRACK_EVENT_NAME = 23,
	TRACK_EVENT_LOCATION_IID = 34,
};

enum {
	ANNOTATION_BOOL = 2,
	ANNOTATION_UINT = 3,
	ANNOTATION_STRING = 6,
	ANNOTATION_NAME = 10,
};

enum {
	INTERNED_CATEGORY = 1,
	INTERNED_NAME = 2,
	INTERNED_LOCATION = 4,
};

// EventCategory, EventName and SourceLocation, whose text is its file.
enum {
	ENTRY_IID = 1,
	ENTRY_TEXT = 2,
	ENTRY_FUNCTION_NAME = 3,
	ENTRY_LINE = 4,
};

enum perfetto_sequence_flags {
	SEQUENCE_STATE_CLEARED = 1,
	SEQUENCE_NEEDS_STATE = 2,
};

enum perfetto_clock {
	PERFETTO_REALTIME = 1,
	PERFETTO_MONOTONIC = 3,
	PERFETTO_SEQUENCE_CLOCK = 64, // the first of those that a sequence may define
};

enum perfetto_event_type {
	PERFETTO_SLICE_BEGIN = 1,
	PERFETTO_SLICE_END = 2,
	PERFETTO_INSTANT = 3,
};
