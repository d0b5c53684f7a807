;; An ordinary Guile program, which knows nothing of Telltale: `make demo` records it. It builds
;; many short-lived trees and keeps a few, so its heap grows and its pauses lengthen.

(define (tree depth)
  (if (zero? depth)
      '()
      (cons (tree (- depth 1)) (tree (- depth 1)))))

(define (nodes tree)
  (if (null? tree)
      0
      (+ 1 (nodes (car tree)) (nodes (cdr tree)))))

(let loop ((round 0) (built 0) (kept '()))
  (if (< round 300)
      (let ((fresh (tree 14)))
        (loop (+ round 1)
              (+ built (nodes fresh))
              (if (zero? (remainder round 5)) (cons fresh kept) kept)))
      (format #t "Built ~a nodes and kept ~a trees.\n" built (length kept))))
