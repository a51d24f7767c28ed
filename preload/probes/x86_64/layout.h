/* What the assembly knows of the runtime's structures. layout.c checks every line. */
#pragma once

#define THREAD_LANE 0
#define THREAD_FRAMES 8
#define THREAD_BUFFER 16
#define THREAD_LAST_TICKS 24
#define THREAD_INDEX_MASK 32
#define THREAD_TOP 36
#define THREAD_SEQUENCE 40
#define THREAD_FIBER 48
#define THREAD_LAST_TOP 56
#define THREAD_OUTERMOST 80
#define OUTERMOST_MASK 31
#define FIBER_LAG_TICKS 96

#define LANE_CURSOR 16
#define LANE_GATE 24
#define LANE_TABLE_HITS 72
#define LANE_COUNTERS 192
#define LANE_COUNTER_MASK 4095
#define COUNTER_ID_MASK 0xFFFFFF

#define SITE_ADDRESS 0
#define SITE_FUNCTION 8
#define SITE_NEXT 16
#define SITE_BIT 24
#define SITE_CONFLICTS 32
#define SITE_ID 40
#define SITE_CODE 44
#define SITE_ROUTE 48
#define SITE_FROM_FP 50
#define SITE_CFA_OFFSET 52
#define SITE_DETAILS 64
#define SITE_RELAY 72
#define SITE_BUCKET_MASK 0x1FFFF8

/* From the frames plus a cursor's low half: the top frame. */
#define FRAME_BYTES 64
#define TOP_CFA 64
#define TOP_SP 72
#define TOP_RETURN 80
#define TOP_FUNCTION 88
#define TOP_SITE 96
#define TOP_BITS 104
#define TOP_ENTERED_TICKS 120

#define FUNCTION_RECENT_CALLS 0
#define FUNCTION_RECENT_TICKS 8
#define LEVELS_THROTTLE_CALLS 16
#define IMPORT_TARGET 0
#define IMPORT_SLOT 8
#define IMPORT_UNBOUND 48
#define IMPORT_RELOCATION_INDEX 56
#define RELAY_CALLER 0
#define RELAY_FUNCTION 16

#define CURSOR_COUNT_SHIFT 40
#define GATE_MEASURING 0x200
#define SEQUENCE_SIGNATURE 0x53053053
#define END_RETURN 0
#define LEVEL_COUNT 1
#define TICK_SHIFT 5
#define LONG_GAP_TICKS 4096
