#include "compat/msprof_analyze/recipes/sources.h"

namespace opscope {

std::vector<Recipe> editing_recipes() {
  return {{.name = "pp_chart",
           .description = "The forward and backward tasks of a pipeline, on the device",
           .sources = {pipeline_source()},
           .results = {{"StepTaskInfo", "SELECT * FROM pipeline"}},
           .edit = R"sql(
  DROP TABLE IF EXISTS out.StepTaskInfo;
  CREATE TABLE out.StepTaskInfo AS SELECT name, startNs, endNs, type FROM pipeline JOIN edited USING (rank))sql"},
          {.name = "p2p_pairing",
           .description = "A tag that each send shares with its receive",
           .sources = {call_source()},
           .results = {{"P2pPairing", R"sql(
  SELECT rank, name opName, start startNs,
         substr(hash, -3) || '_' || ends || '_' || (row_number() OVER (PARTITION BY rank, hash, ends ORDER BY start) - 1) opConnectionId
  FROM (SELECT *, iif(operation = 'send', own || '_' || other, other || '_' || own) ends FROM (
    SELECT *, iif(own_index + peer_index IS NULL, rank, own_index) own, iif(own_index + peer_index IS NULL, peer, peer_index) other
    FROM calls WHERE operation IN ('send', 'recv')))
  WHERE ends NOT NULL)sql"}},
           .edit = R"sql(
  ALTER TABLE out.COMMUNICATION_OP ADD COLUMN opConnectionId TEXT;
  UPDATE out.COMMUNICATION_OP AS op SET opConnectionId = p.opConnectionId
  FROM P2pPairing p JOIN edited USING (rank) WHERE p.startNs = op.startNs)sql"},
          {.name = "mstx2commop",
           .description = "The collectives that ranges describe",
           .sources = {call_source()},
           .results = {{"CommunicationOp",
                        "SELECT rank, name opName, type opType, start startNs, start + duration endNs, "
                        "group_id groupName, data_type dataType, elements count FROM calls"}},
           .edit = R"sql(
  CREATE TABLE IF NOT EXISTS out.COMMUNICATION_OP (opName INTEGER, startNs INTEGER, endNs INTEGER, connectionId INTEGER,
    groupName INTEGER, opId INTEGER, relay INTEGER, retry INTEGER, dataType INTEGER, algType INTEGER, count NUMERIC, opType INTEGER);
  DROP TABLE IF EXISTS main.added;
  CREATE TABLE main.added AS SELECT * FROM CommunicationOp JOIN edited USING (rank)
  WHERE NOT EXISTS (SELECT 1 FROM out.COMMUNICATION_OP);
  INSERT INTO out.STRING_IDS (id, value)
  SELECT (SELECT ifnull(max(id), 0) FROM out.STRING_IDS) + row_number() OVER (), text
  FROM (SELECT opName text FROM added UNION SELECT opType FROM added UNION SELECT groupName FROM added)
  WHERE text NOT IN (SELECT value FROM out.STRING_IDS WHERE value NOT NULL);
  INSERT INTO out.COMMUNICATION_OP (opName, opType, groupName, startNs, endNs, count, opId, dataType, connectionId)
  SELECT a.id, b.id, c.id, added.startNs, added.endNs, count, added.rowid - 1,
         (SELECT id FROM out.ENUM_HCCL_DATA_TYPE WHERE upper(name) = dataType),
         (SELECT connectionId FROM out.TASK t WHERE t.startNs = added.startNs)
  FROM added JOIN out.STRING_IDS a ON a.value = opName JOIN out.STRING_IDS b ON b.value = opType
  JOIN out.STRING_IDS c ON c.value = groupName)sql"}};
}

}  // namespace opscope
