#!lua flags=no-writes
--uses standing
-- In: nothing. Out: {standing, the last stamps sent, the last stamps received}.

if gone then return false end
return pack({standing(next_due()), call('HGETALL', R .. 'sent'), call('HGETALL', R .. 'received')})
