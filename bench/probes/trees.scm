;; Does little but allocate: builds as many short-lived trees as its argument says, beside one that
;; stays alive.

(define (tree depth)
  (if (zero? depth) '() (cons (tree (- depth 1)) (tree (- depth 1)))))

(define kept (tree 14))

(do ((left (string->number (cadr (command-line))) (- left 1)))
    ((zero? left))
  (tree 14))
