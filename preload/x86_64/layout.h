/* What hooks.S knows of the runtime's structures. layout.c checks every line. */
#pragma once

#define THREAD_LANE 0
#define THREAD_FRAMES 8
#define THREAD_BUFFER 16
#define THREAD_LAST_TICKS 24
#define THREAD_INDEX_MASK 32
#define THREAD_TOP 36
#define THREAD_SEQUENCE 40

#define LANE_CURSOR 16
#define LANE_GATE 24
#define LANE_TABLE_HITS 72
#define LANE_COUNTERS 192
#define LANE_COUNTER_MASK 4095
#define COUNTER_ID_MASK 0xFFFFFF

#define SITE_ADDRESS 0
#define SITE_FUNCTION 8
#define SITE_NEXT 16
#define SITE_CFA_OFFSET 24
#define SITE_FROM_FP 30
#define SITE_BIT 32
#define SITE_CONFLICTS 40
#define SITE_ID 48
#define SITE_LEVEL 52
#define SITE_BUCKET_MASK 0x1FFFF8

/* From the frames plus a cursor's low half: the top frame. */
#define FRAMES_LAST_TOP 0
#define FRAME_BYTES 64
#define TOP_CFA 64
#define TOP_SP 72
#define TOP_RETURN 80
#define TOP_FUNCTION 88
#define TOP_SITE 96
#define TOP_BITS 104

#define CURSOR_COUNT_SHIFT 40
#define GATE_CLOSING 0xFF
#define GATE_NO_SEQUENCES 0x400
#define SEQUENCE_SIGNATURE 0x53053053
#define END_RETURN 0
#define LEVEL_COUNT 1
#define FIRST_FUNCTION 64
#define TICK_SHIFT 4
#define LONG_GAP_TICKS 8192
